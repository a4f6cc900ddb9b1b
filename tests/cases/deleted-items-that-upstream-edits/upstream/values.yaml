resources:
- a.yaml
- debug-v2.yaml
environment:
- A=1
- DEBUG=2
rules:
- {resources: [pods], verbs: [get]}
- {resources: [secrets, configmaps], verbs: [get]}
