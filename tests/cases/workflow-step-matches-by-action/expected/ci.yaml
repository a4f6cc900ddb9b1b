steps:
- uses: actions/setup-node@v4
  with:
    node-version: 20
- run: npm ci
