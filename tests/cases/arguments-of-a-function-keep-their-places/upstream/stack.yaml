Resources:
  Queue:
    Properties:
      DelaySeconds: !If [IsHuge, 30, 10]
