apiVersion: v1
kind: Pod
metadata:
  name: p
spec:
  containers:
  - name: c
    args:
    - run
    - --set
    - a=1
    - --set
    - b=1
