environment:
- NEW=1
- B=2
- A=9
- LOG=debug
