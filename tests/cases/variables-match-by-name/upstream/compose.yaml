environment:
- NEW=1
- B=2
- A=2
- LOG=info
