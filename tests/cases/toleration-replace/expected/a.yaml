apiVersion: v1
kind: Pod
metadata:
  name: p
spec:
  containers:
  - name: c
  tolerations:
  - key: spot
    operator: Exists
    effect: NoSchedule
  - key: gpu
    operator: Exists
    effect: NoExecute
