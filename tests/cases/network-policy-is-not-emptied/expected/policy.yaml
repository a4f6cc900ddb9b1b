kind: NetworkPolicy
metadata:
  name: x
spec:
  ingress:
  - from:
    - podSelector: {matchLabels: {app: batch}}
