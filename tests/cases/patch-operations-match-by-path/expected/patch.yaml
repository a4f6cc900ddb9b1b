- op: add
  path: /args/-
  value: b
- op: replace
  path: /spec/limit
  value: 1
- op: replace
  path: /spec/replicas
  value: 20
- op: add
  path: /args/-
  value: a
