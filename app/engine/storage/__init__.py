"""Sizes: `holdings` measures what the backups take, and `need` what the next one will.

`scrambling` tells `need` whether ransomware may be why.
"""
