queues:
  - topic: orders
    retries: 3
    durable: true
    ordered: true
  - topic: payments
    retries: 3
    durable: true
    ordered: true
