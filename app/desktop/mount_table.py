"""The kernel's mount table. Reading it never touches a mounted file system, which might hang."""

import contextlib
import functools
import os
import re
from collections.abc import Iterable
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from app.domain.mount_names import MOUNT_KIND
from app.domain.paths import is_within, parents

_KERNEL = {
    *("proc", "sysfs", "devtmpfs", "devpts", "cgroup", "cgroup2", "securityfs", "debugfs"),
    *("tracefs", "configfs", "pstore", "bpf", "mqueue", "hugetlbfs", "fusectl", "binfmt_misc"),
    *("autofs", "efivarfs", "selinuxfs", "nsfs", "rpc_pipefs", "nfsd"),
}
_FROM_THE_HOST = {"9p", "vboxsf", "virtiofs"}
_NETWORK = {"nfs", "nfs4", "cifs", "smb3", "smbfs", "ceph", "afs", *_FROM_THE_HOST}
_FILE_MANAGERS_SHARES = {"fuse.gvfsd-fuse", "fuse.kio-fuse"}
_WITHOUT_CHANGE_TIMES = {"vfat", "msdos", "exfat"}
VAULTS = {
    *("ecryptfs", "fuse.gocryptfs", "fuse.cryfs", "fuse.encfs", "fuse.securefs"),
    *("fuse.fuse-nio-adapter", "fuse.cryptomator"),
}
_LOCAL_THROUGH_FUSE = {
    *("fuse.mergerfs", "fuse.bindfs", "fuse.unionfs", "fuse.unionfs-fuse", "fuse.mhddfs"),
    *("fuse.fuse-overlayfs", "fuse.ext4", "fuse.lklfuse", "fuse.zfs", "fuse.exfat"),
}
# File systems that only show data stored elsewhere: desktop portals, images, archives, backups.
_VIEWS = {
    *_FILE_MANAGERS_SHARES,
    *("fuse.portal", "fuse.lxcfs", "fuse.doc"),
    *("iso9660", "squashfs", "erofs", "fuse.fuseiso", "fuse.snapfuse", "fuse.squashfuse"),
    *("fuse.squashfuse_ll", "fuse.gocryptfs-reverse", "fuse.borgfs", "fuse.restic", MOUNT_KIND),
}
_BACKUP_PROGRAMS = (b"borgfs", b"restic")


class MountCategory(Enum):
    """What a mount inside a source means for a backup."""

    LOCAL = auto()
    VAULT = auto()
    """A decrypted view of data that is encrypted on the disk, such as gocryptfs."""
    SHARE = auto()
    """Also any FUSE file system that we do not know, and an automount that is idle."""
    PSEUDO = auto()


class MountEntry(NamedTuple):
    folder: bytes
    kind: str
    source: bytes
    is_read_only: bool = False

    @property
    def is_local(self) -> bool:
        """Whether it never hangs. `fuseblk` is a disk with a user-space driver, such as NTFS."""
        return self.kind not in _KERNEL | _NETWORK and self.kind.partition(".")[0] != "fuse"

    @property
    def category(self) -> MountCategory:
        kind = self.kind
        if kind in VAULTS:
            return MountCategory.VAULT
        # An AppImage's mount is named after its file.
        is_image = self.is_read_only and (kind == "udf" or kind.lower().endswith(".appimage"))
        is_backup = kind == "fuse" and self.source.startswith(_BACKUP_PROGRAMS)
        if kind in _VIEWS or kind in _KERNEL - {"autofs"} or is_image or is_backup:
            return MountCategory.PSEUDO
        # Unless it is given a name, bindfs appears as "fuse", with the mirrored folder as source.
        shows_a_folder = kind == "fuse" and self.source.startswith(b"/")
        is_local = self.is_local or kind in _LOCAL_THROUGH_FUSE or shows_a_folder
        return MountCategory.LOCAL if is_local else MountCategory.SHARE

    @property
    def needs_network(self) -> bool:
        """A virtual machine's shared folder does not, and an idle automount may be a disk."""
        if self.category is MountCategory.SHARE:
            return self.kind not in {*_FROM_THE_HOST, "autofs"}
        return self.kind in _FILE_MANAGERS_SHARES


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
            self.entries[folder] = MountEntry(
                folder, os.fsdecode(_unescaped(kind)), _unescaped(source), fields[5][:2] == b"ro"
            )

    def holding(self, path: bytes) -> MountEntry:
        for folder in (path, *parents(path)):
            if folder in self.entries:
                return self.entries[folder]
        return MountEntry(b"/", "unknown", b"")  # Inside a chroot.

    def is_mounted(self, folder: bytes) -> bool:
        return folder in self.entries and self.entries[folder].kind != "autofs"

    def relied_on_by(self, path: bytes) -> list[bytes]:
        """The mount that holds the path, and the disks below it."""
        disks = (e.folder for e in self.entries.values() if e.category is MountCategory.LOCAL)
        below = (folder for folder in disks if is_within(folder, path))
        return sorted({self.holding(path).folder, *below} - {b"/"})

    def relied_on_by_all(self, paths: Iterable[bytes]) -> tuple[bytes, ...]:
        return tuple(sorted({mount for path in paths for mount in self.relied_on_by(path)}))

    def has_change_times(self, entry: MountEntry) -> bool:
        """Whether inode numbers are stable, and every change updates a trustworthy ctime."""
        if entry.kind in ("nfs", "nfs4"):
            return True
        if entry.kind == "fuseblk":
            return bool(_attribute(entry.folder, "system.ntfs_attrib"))  # Only ntfs-3g has it.
        if entry.is_local:
            return entry.kind not in _WITHOUT_CHANGE_TIMES
        shown = [self.holding(folder) for folder in _folders_shown_by(entry)]
        return bool(shown) and all(e.is_local and self.has_change_times(e) for e in shown)


def _folders_shown_by(entry: MountEntry) -> list[bytes]:
    """The folders behind an overlay file system that passes inodes and times through."""
    if entry.kind == "fuse.gocryptfs" and entry.source.startswith(b"/"):
        return [entry.source]
    if entry.kind == "fuse.mergerfs":
        branches = _attribute(entry.folder + b"/.mergerfs", "user.mergerfs.branches").split(b":")
        return [each.rpartition(b"=")[0] for each in branches if each.startswith(b"/")]
    return []


def _attribute(path: bytes, name: str) -> bytes:
    try:
        return os.getxattr(path, name)
    except OSError:
        return b""


def file_system_identity(entry: MountEntry) -> bytes:
    """An id that survives a remount or a reboot, unlike a device number."""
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
def is_rotational(entry: MountEntry) -> bool:
    """Whether it is on a rotating disk. Virtual disks always claim to be, so they are ignored."""
    for disk in disks_under(entry):
        with contextlib.suppress(OSError):
            flag = Path("/sys/block", disk, "queue/rotational").read_bytes()
            if flag.strip() == b"1" and not disk.startswith(("vd", "xvd", "loop")):
                return True
    return False
