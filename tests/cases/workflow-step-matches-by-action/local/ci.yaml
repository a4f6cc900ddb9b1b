steps:
- uses: actions/setup-node@v3
  with:
    node-version: 20
- run: npm ci
