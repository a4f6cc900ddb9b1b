paths:
- path: /
  pathType: Prefix
  backend: {service: {name: web, port: {number: 80}}}
- path: /old
  pathType: Prefix
  backend: {service: {name: old, port: {number: 80}}}
