steps:
- uses: actions/setup-node@v3
  with:
    node-version: 18
- run: npm ci
