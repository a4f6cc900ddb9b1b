- op: add
  path: /args/-
  value: b
- op: replace
  path: /spec/limit
  value: 1
