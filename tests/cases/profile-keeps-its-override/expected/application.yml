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
