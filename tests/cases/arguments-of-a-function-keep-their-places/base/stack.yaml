Resources:
  Queue:
    Properties:
      DelaySeconds: !If [IsLarge, 30, 5]
