resources:
- a.yaml
- debug-v1.yaml
environment:
- A=1
- DEBUG=1
rules:
- {resources: [pods], verbs: [get]}
- {resources: [secrets], verbs: [get]}
