- op: replace
  path: /spec/replicas
  value: 20
- op: add
  path: /args/-
  value: a
