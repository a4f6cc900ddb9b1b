name: shop
---
spring:
  config:
    activate:
      on-profile: test
mail:
  send: false
  host: relay
  port: 25
  tls: true
