name: shop
---
spring:
  config:
    activate:
      on-profile: staging
mail:
  send: true
  host: relay
  port: 25
  tls: true
