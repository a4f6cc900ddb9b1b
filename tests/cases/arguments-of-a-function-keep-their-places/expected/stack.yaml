Resources:
  Queue:
    Properties:
      DelaySeconds: !If [IsHuge, 5, 30]
