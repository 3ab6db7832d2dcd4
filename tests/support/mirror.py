"""Stands in for a network share or a failing disk: a folder's files, served through FUSE.

Inode numbers and change times are new at every mount. A file called `failing` cannot be read past
its middle, and one called `restless` has a new modification time at every look.
"""

import contextlib
import errno
import os
import subprocess
import sys
import time
from pathlib import Path

import pyfuse3
import trio


@contextlib.contextmanager
def mirrored(folder, at, name="share"):
    at.mkdir(exist_ok=True)
    command = [sys.executable, "-P", __file__, folder, at, name]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout.readline(), "FUSE could not be mounted"
            yield
        finally:
            unmount(at)
            server.kill()


def unmount(folder):
    subprocess.run(["fusermount3", "-uzq", folder], check=False)


class _Mirror(pyfuse3.Operations):
    def __init__(self, folder):
        super().__init__()
        self._mounted = time.time_ns()
        files = dict(enumerate(sorted(folder.iterdir()), start=os.getpid() * 1000))
        self._paths = {pyfuse3.ROOT_INODE: folder, **files}
        self._inodes = {os.fsencode(path.name): inode for inode, path in files.items()}

    async def getattr(self, inode, context=None):
        path, found = self._paths[inode], pyfuse3.EntryAttributes()
        status = path.stat()
        for field in ("st_mode", "st_size", "st_uid", "st_gid"):
            setattr(found, field, getattr(status, field))
        found.st_ino, found.st_ctime_ns = inode, self._mounted
        found.st_mtime_ns = time.time_ns() if path.name == "restless" else status.st_mtime_ns
        found.attr_timeout = found.entry_timeout = 0
        return found

    async def lookup(self, parent, name, context):
        if name not in self._inodes:
            raise pyfuse3.FUSEError(errno.ENOENT)
        return await self.getattr(self._inodes[name])

    async def opendir(self, inode, context):
        return inode

    async def readdir(self, handle, start, token):
        for position, (name, inode) in list(enumerate(self._inodes.items()))[start:]:
            if not pyfuse3.readdir_reply(token, name, await self.getattr(inode), position + 1):
                break

    async def open(self, inode, flags, context):
        return pyfuse3.FileInfo(fh=inode, direct_io=True)

    async def read(self, handle, offset, size):
        path = self._paths[handle]
        if path.name == "failing" and offset > path.stat().st_size // 2:
            raise pyfuse3.FUSEError(errno.EIO)
        with path.open("rb") as file:
            return os.pread(file.fileno(), size, offset)


if __name__ == "__main__":
    pyfuse3.init(_Mirror(Path(sys.argv[1])), sys.argv[2], {f"fsname={sys.argv[3]}"})
    print("mounted", flush=True)
    trio.run(pyfuse3.main)
