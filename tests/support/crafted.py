"""Writes archives item by item, in Borg 1.1's format, where no `borg create` would write them.

Borg 1.1 has no sizes in an archive's metadata, and four numbers as its chunker's parameters.
"""

import os
import pickle
import stat
import subprocess
import sys
import tempfile

from tests.support import PASSWORD

MODIFIED = 1_500_000_000 * 10**9


def item(path, mode, **more):
    times = {"mtime": MODIFIED, "atime": MODIFIED, "ctime": MODIFIED}
    owner = {"uid": os.getuid(), "gid": os.getgid(), "user": None, "group": None}
    return {"path": path, "mode": mode, **times, **owner, **more}


def file(path, data=b"crafted", **more):
    return item(path, stat.S_IFREG | 0o644, data=data, **{"hardlink_master": False} | more)


def folder(path):
    return item(path, stat.S_IFDIR | 0o755)


def symlink(path, target):
    return item(path, stat.S_IFLNK | 0o777, source=str(target))


def hard_link(path, master):
    return item(path, stat.S_IFREG | 0o644, source=str(master))


def write_archives(repository, archives, comment=""):
    """Oldest first, a day apart. An archive of None has lost its list of items."""
    with tempfile.TemporaryDirectory() as base:
        environment = {
            "PYTHONPATH": os.pathsep.join(sys.path),
            "BORG_BASE_DIR": base,
            "BORG_PASSPHRASE": PASSWORD,
        }
        order = pickle.dumps((os.fsdecode(repository), archives, comment))
        subprocess.run([sys.executable, __file__], input=order, env=environment, check=True)


def _write(path, archives, comment):
    from datetime import UTC, datetime, timedelta

    import borg.logger

    borg.logger.setup_logging()
    from borg.helpers import Manifest, msgpack
    from borg.repository import Repository

    with Repository(path, exclusive=True) as repository:
        manifest, key = Manifest.load(repository, Manifest.NO_OPERATION_CHECK)

        def put(data):
            stored = key.encrypt(data)
            repository.put(key.id_hash(data), stored)
            return key.id_hash(data), len(data), len(stored)

        def pack(fields):
            fields = dict(fields)
            if (data := fields.pop("data", None)) is not None:
                fields |= {"chunks": [put(data)] if data else [], "size": len(data)}
            return msgpack.packb(dict(sorted(fields.items())))

        for name, items in archives.items():
            when = datetime(2018, 1, 1, tzinfo=UTC) + timedelta(days=len(manifest.archives))
            time = f"{when:%Y-%m-%dT%H:%M:%S.%f}"
            metadata = {
                "version": 1,
                "name": name,
                "comment": comment,
                "items": [put(b"".join(map(pack, items)))[0] if items else bytes(32)],
                "cmdline": ["borg", "create"],
                "hostname": "old",
                "username": "old",
                "time": time,
                "time_end": time,
                "chunker_params": [19, 23, 21, 4095],
            }
            packed = key.pack_and_authenticate_metadata(metadata, context=b"archive")
            manifest.archives[name] = (put(packed)[0], time)
        manifest.write()
        repository.commit(compact=False)


if __name__ == "__main__":
    _write(*pickle.load(sys.stdin.buffer))
