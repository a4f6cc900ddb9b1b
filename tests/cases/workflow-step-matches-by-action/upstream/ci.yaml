steps:
- uses: actions/setup-node@v4
  with:
    node-version: 22
- run: npm ci
