"""Answers the kernel's requests. A request may fail; the mount stays up."""

import contextlib
import errno
import itertools
import os
import stat
from collections import Counter
from collections.abc import Iterator, Sequence

import pyfuse3
from pyfuse3 import EntryAttributes, FileHandleT, FileNameT, FUSEError, InodeT, RequestContext

from app.domain.errors import HaypileError, Reason
from app.engine.mount.chunk_cache import ChunkCache, OpenFile
from app.engine.mount.tree import TOP, Node, Tree

_BLOCK = 512
_PREFERRED_READ = 1 << 20
# The kernel's cache times. Every path passes the top, so 0 would query the catalog on each `stat`.
_SECONDS_IN_A_BACKUP, _SECONDS_AT_THE_TOP = 300, 0.2
_NOT_FOR_COPIES = stat.S_ISUID | stat.S_ISGID


@contextlib.contextmanager
def _as_fuse_error() -> Iterator[None]:
    try:
        yield
    except FUSEError:
        raise
    except Exception as error:
        is_pruned = isinstance(error, HaypileError) and error.reason is Reason.BACKUP_UNKNOWN
        raise FUSEError(errno.ENOENT if is_pruned else errno.EIO) from error


class BackupsFileSystem(pyfuse3.Operations):
    supports_dot_lookup = False

    def __init__(self, tree: Tree, contents: ChunkCache):
        super().__init__()
        self._tree = tree
        self._contents = contents
        self._owner = os.getuid(), os.getgid()
        self._numbers = itertools.count(pyfuse3.ROOT_INODE + 1)
        self._nodes: dict[int, Node] = {pyfuse3.ROOT_INODE: TOP}
        self._inodes: dict[Node, int] = {}
        self._lookups: Counter[int] = Counter()
        self._folders: dict[int, list[tuple[bytes, Node]]] = {}
        self._files: dict[int, OpenFile] = {}

    async def lookup(
        self, parent_inode: InodeT, name: FileNameT, ctx: RequestContext
    ) -> EntryAttributes:
        with _as_fuse_error():
            node = self._tree.child(self._nodes[parent_inode], name)
        if node is None:
            raise FUSEError(errno.ENOENT)
        inode = self._inodes.get(node) or next(self._numbers)
        self._remember(inode, node)
        return self._attributes(inode, node)

    async def forget(self, inode_list: Sequence[tuple[InodeT, int]]) -> None:
        for inode, count in inode_list:
            self._lookups[inode] -= count
            if self._lookups[inode] <= 0 and inode != pyfuse3.ROOT_INODE:
                del self._lookups[inode], self._inodes[self._nodes.pop(inode)]

    async def getattr(self, inode: InodeT, ctx: RequestContext) -> EntryAttributes:
        return self._attributes(inode, self._nodes[inode])

    async def readlink(self, inode: InodeT, ctx: RequestContext) -> FileNameT:
        with _as_fuse_error():
            return FileNameT(self._tree.item(self._nodes[inode])[b"source"])

    async def opendir(self, inode: InodeT, ctx: RequestContext) -> FileHandleT:
        handle = next(self._numbers)
        with _as_fuse_error():
            self._folders[handle] = self._tree.children(self._nodes[inode])
        return FileHandleT(handle)

    async def readdir(self, fh: FileHandleT, start_id: int, token: pyfuse3.ReaddirToken) -> None:
        children = self._folders[fh]
        for index in range(start_id, len(children)):
            name, node = children[index]
            inode = self._inodes.get(node) or next(self._numbers)
            attributes = self._attributes(inode, node)
            if not pyfuse3.readdir_reply(token, FileNameT(name), attributes, index + 1):
                return
            self._remember(inode, node)

    async def releasedir(self, fh: FileHandleT) -> None:
        del self._folders[fh]

    async def open(
        self, inode: InodeT, flags: pyfuse3.FlagT, ctx: RequestContext
    ) -> pyfuse3.FileInfo:
        with _as_fuse_error():
            item = self._tree.item(self._nodes[inode])
        if not item or b"chunks_healthy" in item:  # A repair put zeros in it.
            raise FUSEError(errno.EIO)
        handle = next(self._numbers)
        self._files[handle] = OpenFile(item.get(b"chunks", ()))
        return pyfuse3.FileInfo(FileHandleT(handle), keep_cache=True)

    async def read(self, fh: FileHandleT, off: int, size: int) -> bytes:
        with _as_fuse_error():
            return await self._contents.read(self._files[fh], off, size)

    async def release(self, fh: FileHandleT) -> None:
        del self._files[fh]

    async def statfs(self, ctx: RequestContext) -> pyfuse3.StatvfsData:
        figures = pyfuse3.StatvfsData()
        figures.f_bsize = figures.f_frsize = _BLOCK
        figures.f_namemax = 255
        return figures

    def _remember(self, inode: int, node: Node) -> None:
        self._nodes[inode] = node
        self._inodes[node] = inode
        self._lookups[inode] += 1

    def _attributes(self, inode: int, node: Node) -> EntryAttributes:
        backup_id, path, mode, size, mtime = node
        attributes = EntryAttributes()
        attributes.st_ino = InodeT(inode)
        attributes.st_mode = pyfuse3.ModeT(mode & ~_NOT_FOR_COPIES)
        # 1 tells tools such as find that the count of subfolders is unknown.
        attributes.st_nlink = 1
        attributes.st_uid, attributes.st_gid = self._owner
        if not stat.S_ISDIR(mode):
            attributes.st_size = size
            attributes.st_blocks = -(-size // _BLOCK)
        attributes.st_blksize = _PREFERRED_READ
        attributes.st_mtime_ns = attributes.st_atime_ns = attributes.st_ctime_ns = max(mtime, 0)
        seconds = _SECONDS_IN_A_BACKUP if backup_id else _SECONDS_AT_THE_TOP
        attributes.attr_timeout = seconds
        attributes.entry_timeout = min(seconds, 1) if path == b"/" else seconds
        return attributes
