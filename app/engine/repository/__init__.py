"""The only importer of Borg.

`base.py` has the one way to connect, read a chunk, judge damage, delete and compact. `folder/`,
`server/` and `cloud/` implement it, and `kinds.py` picks one. `item_streams.py` reads archives. A
`Repository` stays on one thread of the main process. Workers and other threads get a
`ChunkReader` or a `KeyCopy`, neither of which can encrypt.
"""
