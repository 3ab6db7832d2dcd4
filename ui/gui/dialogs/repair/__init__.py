"""The choice of parity, and the guided repair."""
