"""What looking for a mass change costs, on a catalog that is made up without any files.

python -m tests.benchmarks.mass_change --work DIR [--files 2000000]
"""

import argparse
import contextlib
import hashlib
import os
import resource
import stat
import tempfile
import time
from datetime import UTC, datetime
from multiprocessing import Pipe

from app.catalog import items
from app.catalog.local_files import LocalFiles
from app.catalog.losses import may_be_unusual
from app.catalog.reader import read
from app.catalog.writer import SeriesWriter
from app.desktop.folders import Folders
from app.domain.backup import Backup, Root
from app.domain.location import Folder
from app.domain.plan import Selection
from app.engine.mass_change.run import count_losses
from app.engine.runtime.parent import ParentConnection
from app.jobs.tasks import CountLosses, RepoSpec, SourceScope

FILES_IN_A_FOLDER = 20
SOURCE = b"/home/someone"


def folder_of_files(path, number, edition):
    for place in range(FILES_IN_A_FOLDER):
        name = b"letter %d.txt" % place
        chunk = (hashlib.sha256(b"%d %d %d" % (number, place, edition)).digest(), 4000, 1000)
        item = {b"path": path[1:] + b"/" + name, b"mode": stat.S_IFREG, b"mtime": 0}
        yield name, items.pack(item | {b"chunks": [chunk]}), 4000


def publish(catalog, name, folders, place=b"here", edition=lambda _number: 0):
    with contextlib.closing(SeriesWriter(catalog, "plan")) as writer:
        writer.begin()
        for number in range(folders):
            path = b"%b/%b/%d/%d" % (SOURCE, place, number // 100, number)
            writer.put_folder(path, list(folder_of_files(path, number, edition(number))), [])
        roots, files = (Root(SOURCE, SOURCE),), folders * FILES_IN_A_FOLDER
        backup = Backup(name, name, datetime.now(UTC), files, 0, 0, roots)
        writer.publish(backup)
    return backup


def timed(name, work):
    start = time.perf_counter()
    result = work()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    print(f"{name:24} {time.perf_counter() - start:8.3f} s  peak so far {peak} MiB  {result}")


def measure(folders):
    own = Folders.from_environment()
    catalog, scope = LocalFiles(own, "0").catalog, SourceScope(Selection((SOURCE,)), own, (), ())
    ours, _theirs = Pipe()

    def glance(old, new):
        with read(catalog, "plan") as reader:
            return may_be_unusual(reader, old, new)

    def count(old, new):
        task = CountLosses(RepoSpec(Folder(b""), "0", False, own, None), scope, "plan", old, new)
        return count_losses(task, ParentConnection(ours))

    first = publish(catalog, "first", folders)
    ordinary = publish(catalog, "ordinary", folders, edition=lambda number: number < 5)
    timed("an ordinary backup", lambda: glance(first, ordinary))
    moved = publish(catalog, "moved", folders, b"there", lambda number: number < 5)
    timed("everything moved", lambda: (glance(ordinary, moved), count(ordinary, moved)))
    emptied = publish(catalog, "emptied", 0)
    timed("everything deleted", lambda: (glance(moved, emptied), count(moved, emptied)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", required=True)
    parser.add_argument("--files", type=int, default=2_000_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=arguments.work) as scratch:
        os.environ["XDG_CACHE_HOME"] = scratch
        measure(arguments.files // FILES_IN_A_FOLDER)


if __name__ == "__main__":
    main()
