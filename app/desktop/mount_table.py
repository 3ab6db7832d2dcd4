"""The kernel's mount table. Reading it never touches a mounted file system, which might hang."""

import contextlib
import functools
import os
import re
from dataclasses import dataclass
from pathlib import Path

from app.model.paths import is_within, parents

_KERNEL = {
    *("proc", "sysfs", "devtmpfs", "devpts", "cgroup", "cgroup2", "securityfs", "debugfs"),
    *("tracefs", "configfs", "pstore", "bpf", "mqueue", "hugetlbfs", "fusectl", "binfmt_misc"),
    *("autofs", "efivarfs", "selinuxfs", "nsfs", "rpc_pipefs", "nfsd"),
}
_NETWORK = {"nfs", "nfs4", "cifs", "smb3", "smbfs", "ceph", "9p", "afs", "vboxsf", "virtiofs"}
_WITHOUT_INODES = {"vfat", "msdos", "exfat"}


@dataclass(frozen=True)
class MountEntry:
    folder: bytes
    kind: str
    source: bytes

    @property
    def is_local(self) -> bool:
        """`fuseblk` is a disk driven from user space, such as NTFS, and so is local."""
        return self.kind not in _KERNEL | _NETWORK and self.kind.partition(".")[0] != "fuse"

    @property
    def has_stable_inodes(self) -> bool:
        return self.is_local and self.kind not in _WITHOUT_INODES and self.kind != "fuseblk"


def _unescaped(field: bytes) -> bytes:
    return re.sub(rb"\\([0-7]{3})", lambda octal: bytes([int(octal[1], 8)]), field)


class MountTable:
    def __init__(self) -> None:
        self.entries: dict[bytes, MountEntry] = {}
        for line in Path("/proc/self/mountinfo").read_bytes().split(b"\n")[:-1]:
            fields = line.split(b" ")
            kind, source = fields[fields.index(b"-") + 1 :][:2]
            folder = _unescaped(fields[4])
            # A later mount hides an earlier one.
            self.entries[folder] = MountEntry(folder, os.fsdecode(kind), _unescaped(source))

    def holding(self, path: bytes) -> MountEntry:
        for folder in (path, *parents(path)):
            if folder in self.entries:
                return self.entries[folder]
        return MountEntry(b"/", "unknown", b"")  # Inside a chroot.

    def relied_on_by(self, path: bytes) -> list[bytes]:
        """The mount that holds the path, and the local ones below it."""
        below = (
            e.folder for e in self.entries.values() if e.is_local and is_within(e.folder, path)
        )
        return sorted({self.holding(path).folder, *below} - {b"/"})


def file_system_identity(entry: MountEntry) -> bytes:
    """The same after a remount or reboot, which device numbers are not."""
    if entry.source.startswith(b"/dev/"):
        device = os.path.realpath(entry.source)
        for link in Path("/dev/disk/by-uuid").glob("*"):
            if os.path.realpath(os.fsencode(link)) == device:
                return os.fsencode(link.name)
    if entry.kind.startswith("ext") or entry.kind in ("btrfs", "zfs", "tmpfs"):
        return b"%d" % os.statvfs(entry.folder).f_fsid
    return os.fsencode(entry.kind) + b" " + entry.source


def disks_under(entry: MountEntry) -> set[str]:
    """The physical disks that hold a file system, through partitions and device mapper."""
    if not entry.source.startswith(b"/dev/"):
        return set()
    pending = [Path("/sys/class/block", Path(os.fsdecode(entry.source)).resolve().name)]
    disks = set()
    while pending:
        device = pending.pop().resolve()
        if lower := list(device.glob("slaves/*")):
            pending += lower
        else:
            disks.add((device.parent if (device / "partition").exists() else device).name)
    return disks


@functools.cache
def spins(entry: MountEntry) -> bool:
    """Virtual disks claim to spin, whatever is behind them."""
    for disk in disks_under(entry):
        with contextlib.suppress(OSError):
            flag = Path("/sys/block", disk, "queue/rotational").read_bytes()
            if flag.strip() == b"1" and not disk.startswith(("vd", "xvd", "loop")):
                return True
    return False
