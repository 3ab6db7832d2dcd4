"""Real file systems on loop devices and FUSE, in a mount namespace that nobody else sees."""

import contextlib
import ctypes
import os
import subprocess
import tempfile

from app.desktop.mount_table import MountTable

_CLONE_FS, _CLONE_NEWNS, _MNT_DETACH = 0x200, 0x20000, 2
_MAKE = {
    "ext4": ["mkfs.ext4", "-q", "-O", "^has_journal"],
    "btrfs": ["mkfs.btrfs", "-q"],
    "exfat": ["mkfs.exfat"],
    "ntfs": ["mkntfs", "--quick", "--force"],
}
_MOUNT = {"exfat": "mount.exfat-fuse", "ntfs": "ntfs-3g"}


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, **options)
    assert done.returncode == 0, (command, done.stdout, done.stderr)
    return done.stdout.decode().strip()


@contextlib.contextmanager
def private_mounts():
    """Gives this thread, and the threads and processes that it starts, a mount namespace."""
    libc, folder = ctypes.CDLL(None), os.getcwd()
    with open("/proc/thread-self/ns/mnt") as outside:
        assert libc.unshare(_CLONE_NEWNS) == 0
        try:
            run("mount", "--make-rprivate", "/")
            _drop_other_tests_mounts()
            yield
        finally:
            assert libc.unshare(_CLONE_FS) == libc.setns(outside.fileno(), _CLONE_NEWNS) == 0
            os.chdir(folder)


def _drop_other_tests_mounts():
    """Copies of them in our namespace would keep their disks busy and FUSE daemons alive."""
    scratch = os.fsencode(tempfile.gettempdir()) + b"/"
    for folder in sorted(MountTable().entries, reverse=True):
        if folder.startswith(scratch):
            ctypes.CDLL(None).umount2(folder, _MNT_DETACH)


@contextlib.contextmanager
def small_disk(folder, size="8m"):
    """A file system in memory. The test may unmount it early."""
    folder.mkdir(exist_ok=True)
    run("mount", "-t", "tmpfs", "-o", f"size={size}", "none", folder)
    try:
        yield folder
    finally:
        if folder.is_mount():
            run("umount", "--lazy", folder)


class _Mountable(contextlib.AbstractContextManager):
    folder = None

    def unmount(self):
        if self.folder:
            run("umount", "--lazy", self.folder)
        self.folder = None

    def __exit__(self, *_):
        self.unmount()


class Disk(_Mountable):
    def __init__(self, image, kind="ext4", megabytes=128):
        """Uses the image if there is one."""
        if not image.exists():
            run("truncate", f"--size={megabytes}M", image)
            run(*_MAKE[kind], image)
        self._kind, self._device = kind, run("losetup", "--find", "--show", image)

    def mount(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        run(_MOUNT.get(self._kind, "mount"), self._device, folder)
        self.folder = folder
        return self

    def __exit__(self, *_):
        self.unmount()
        run("losetup", "--detach", self._device)


class Vault(_Mountable):
    """A folder that gocryptfs encrypts."""

    def __init__(self, store):
        self._store = store
        store.mkdir()
        run("gocryptfs", "-init", "-scryptn=10", store, input=b"open sesame\n")

    def mount(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        # Its daemon would hold a pipe open.
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        command = ["gocryptfs", "-nonempty", self._store, folder]
        subprocess.run(command, input=b"open sesame\n", check=True, **quiet)
        self.folder = folder
        return self
