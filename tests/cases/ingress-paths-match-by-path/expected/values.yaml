paths:
- path: /
  pathType: Prefix
  backend: {service: {name: web, port: {number: 80}}}
- path: /metrics
  pathType: Prefix
  backend: {service: {name: prom, port: {number: 80}}}
- path: /api
  pathType: Prefix
  backend: {service: {name: ours, port: {number: 80}}}
