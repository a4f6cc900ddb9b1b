resources:
- a.yaml
environment:
- A=1
rules:
- {resources: [pods], verbs: [get]}
