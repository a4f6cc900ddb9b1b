apiVersion: v1
kind: Pod
metadata:
  name: p
spec:
  containers:
  - name: c
  tolerations:
  - key: gpu
    operator: Exists
    effect: NoExecute
