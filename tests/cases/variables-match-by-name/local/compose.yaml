environment:
- A=9
- B=2
- LOG=debug
