"""Numbers the nodes that the kernel knows. They are packed, since a listing tells it of each."""

import itertools
import struct

import pyfuse3

from app.engine.mount.tree import TOP, Node

_NUMBERS = struct.Struct("<IIqq")


class Inodes:
    def __init__(self) -> None:
        self._numbers = itertools.count(pyfuse3.ROOT_INODE + 1)
        self._packed: dict[int, bytes] = {}
        self._inodes: dict[bytes, int] = {}
        self._further_lookups: dict[int, int] = {}
        self._backup_ids: list[str] = []
        self._backup_numbers: dict[str, int] = {}

    def node(self, inode: int) -> Node:
        if inode == pyfuse3.ROOT_INODE:
            return TOP
        backup, *numbers = _NUMBERS.unpack_from(packed := self._packed[inode])
        return Node(self._backup_ids[backup], packed[_NUMBERS.size :], *numbers)

    def look_up(self, node: Node) -> int:
        """Each call must be undone by `forget`."""
        backup_id, path, mode, size, mtime = node
        if (backup := self._backup_numbers.get(backup_id)) is None:
            backup = self._backup_numbers[backup_id] = len(self._backup_ids)
            self._backup_ids.append(backup_id)
        packed = _NUMBERS.pack(backup, mode, size, mtime) + path
        if inode := self._inodes.get(packed):
            self._further_lookups[inode] = self._further_lookups.get(inode, 0) + 1
        else:
            inode = self._inodes[packed] = next(self._numbers)
            self._packed[inode] = packed
        return inode

    def forget(self, inode: int, lookups: int) -> None:
        further = self._further_lookups.pop(inode, 0) - lookups
        if further > 0:
            self._further_lookups[inode] = further
        elif further < 0 and inode != pyfuse3.ROOT_INODE:
            del self._inodes[self._packed.pop(inode)]
