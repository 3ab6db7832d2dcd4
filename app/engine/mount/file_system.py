"""Answers the kernel's requests. A request may fail; the mount stays up."""

import contextlib
import errno
import itertools
import os
import stat
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import pyfuse3
from pyfuse3 import EntryAttributes, FileHandleT, FileNameT, FUSEError, InodeT, RequestContext

from app.domain.errors import HaypileError, Reason
from app.domain.paths import split
from app.engine.mount.chunk_cache import ChunkCache, OpenFile
from app.engine.mount.inodes import Inodes
from app.engine.mount.tree import Node, Tree

_BLOCK = 512
_PREFERRED_READ = 1 << 20
# The kernel's cache times. Every path passes the top, so 0 would query the catalog on each `stat`.
_SECONDS_IN_A_BACKUP, _SECONDS_AT_THE_TOP = 300, 0.2
_NOT_FOR_COPIES = stat.S_ISUID | stat.S_ISGID


@contextlib.contextmanager
def _as_fuse_error(if_pruned: int = errno.ENOENT) -> Iterator[None]:
    try:
        yield
    except FUSEError:
        raise
    except Exception as error:
        is_pruned = isinstance(error, HaypileError) and error.reason is Reason.BACKUP_UNKNOWN
        raise FUSEError(if_pruned if is_pruned else errno.EIO) from error


_Entries = Iterator[tuple[bytes, Node]]


class _OpenFolder:
    """Keeps only the entries from the last request on, some of which the kernel asks for again."""

    def __init__(self, list_all: Callable[[], _Entries]):
        self._list_all = list_all
        self._start = 0
        self._rest: _Entries | None = None

    def entries_from(self, start: int) -> _Entries:
        if self._rest is None or start < self._start:
            self._start, self._rest = 0, self._list_all()
        try:
            for _ in itertools.islice(self._rest, start - self._start):
                pass
            self._start, (self._rest, entries) = start, itertools.tee(self._rest)
            yield from entries
        except Exception:
            self._rest = None
            raise


class BackupsFileSystem(pyfuse3.Operations):
    supports_dot_lookup = False

    def __init__(self, tree: Tree, contents: ChunkCache):
        super().__init__()
        self._tree = tree
        self._contents = contents
        self._owner = os.getuid(), os.getgid()
        self._inodes = Inodes()
        self._handles = itertools.count(1)
        self._folders: dict[int, _OpenFolder] = {}
        self._files: dict[int, OpenFile] = {}

    async def lookup(
        self, parent_inode: InodeT, name: FileNameT, ctx: RequestContext
    ) -> EntryAttributes:
        with _as_fuse_error():
            node = self._tree.child(self._inodes.node(parent_inode), name)
        if node is None:
            raise FUSEError(errno.ENOENT)
        return self._attributes(self._inodes.look_up(node), node)

    async def forget(self, inode_list: Sequence[tuple[InodeT, int]]) -> None:
        for inode, count in inode_list:
            self._inodes.forget(inode, count)

    async def getattr(self, inode: InodeT, ctx: RequestContext) -> EntryAttributes:
        return self._attributes(inode, self._inodes.node(inode))

    async def readlink(self, inode: InodeT, ctx: RequestContext) -> FileNameT:
        with _as_fuse_error():
            return FileNameT(self._tree.item(self._inodes.node(inode))[b"source"])

    async def opendir(self, inode: InodeT, ctx: RequestContext) -> FileHandleT:
        handle = next(self._handles)
        with _as_fuse_error():
            folder = _OpenFolder(partial(self._tree.children, self._inodes.node(inode)))
            next(folder.entries_from(0), None)
        self._folders[handle] = folder
        return FileHandleT(handle)

    async def readdir(self, fh: FileHandleT, start_id: int, token: pyfuse3.ReaddirToken) -> None:
        # Programs take ENOENT for the end of a listing, and would miss that it is cut short.
        with _as_fuse_error(if_pruned=errno.EIO):
            entries = self._folders[fh].entries_from(start_id)
            for next_id, (name, node) in enumerate(entries, start_id + 1):
                inode = self._inodes.look_up(node)
                attributes = self._attributes(inode, node)
                if not pyfuse3.readdir_reply(token, FileNameT(name), attributes, next_id):
                    self._inodes.forget(inode, 1)
                    return

    async def releasedir(self, fh: FileHandleT) -> None:
        del self._folders[fh]

    async def open(
        self, inode: InodeT, flags: pyfuse3.FlagT, ctx: RequestContext
    ) -> pyfuse3.FileInfo:
        with _as_fuse_error():
            item = self._tree.item(node := self._inodes.node(inode))
        if not item or b"chunks_healthy" in item:  # A repair put zeros in it.
            raise FUSEError(errno.EIO)
        handle, folder = next(self._handles), (node.backup_id, split(node.path)[0])
        later = partial(self._tree.chunks_after, node)
        self._files[handle] = OpenFile(item.get(b"chunks", ()), folder, later)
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
