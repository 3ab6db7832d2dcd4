"""Adding, finding and changing destinations, with their keys, passwords, drives and servers.

`inspection.py` looks at an address, and `connect.py` turns what it found into a destination.
"""
