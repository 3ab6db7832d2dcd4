"""Describes a folder with everything that Borg keeps, so that two can be compared."""

import hashlib
import os
import stat


def _describe(path, status, metadata):
    mode = status.st_mode
    found = {"type": stat.S_IFMT(mode)}
    if stat.S_ISREG(mode):
        with open(path, "rb") as file:
            found["content"] = hashlib.file_digest(file, "sha256").hexdigest()
    elif stat.S_ISLNK(mode):
        found["target"] = os.readlink(path)
    elif stat.S_ISCHR(mode) or stat.S_ISBLK(mode):
        found["device"] = status.st_rdev
    if metadata:
        names = os.listxattr(path, follow_symlinks=False)
        found |= {
            "mode": stat.S_IMODE(mode),
            "owner": (status.st_uid, status.st_gid),
            "mtime": status.st_mtime_ns,
            "attributes": {name: os.getxattr(path, name, follow_symlinks=False) for name in names},
        }
    return found


def snapshot(root, metadata=True):
    """Everything below `root` by relative path, as bytes. ACLs show among the attributes."""
    root = os.fsencode(root)
    found, names_of_inode, pending = {}, {}, [b""]
    while pending:
        folder = pending.pop()
        for name in os.listdir(os.path.join(root, folder)):
            relative = os.path.join(folder, name)
            path = os.path.join(root, relative)
            status = os.lstat(path)
            if stat.S_ISSOCK(status.st_mode):
                continue
            found[relative] = _describe(path, status, metadata)
            if stat.S_ISDIR(status.st_mode):
                pending.append(relative)
            elif metadata and not stat.S_ISLNK(status.st_mode):
                names_of_inode.setdefault(status.st_ino, []).append(relative)
    for names in names_of_inode.values():
        for name in names:
            found[name]["first name"] = min(names)
    return found
