name: shop
---
spring:
  config:
    activate:
      on-profile: test
mail:
  send: true
  host: relay
  port: 25
  tls: true
