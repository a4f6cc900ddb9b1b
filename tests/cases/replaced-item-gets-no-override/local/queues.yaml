queues:
  - topic: orders
    retries: 3
    durable: true
    ordered: true
  - topic: debug
    retries: 3
    durable: false
    ordered: true
