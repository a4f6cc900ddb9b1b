Resources:
  Queue:
    Properties:
      DelaySeconds: !If [IsLarge, 5, 30]
