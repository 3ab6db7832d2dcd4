"""A file that keeps a backup busy for a minute or more, on 32 MB of disk."""

import os

from app.engine.backup.contents import HOLE
from tests.support.files import MIB, noise
from tests.support.waiting import wait_for

ENDLESS_HEAD = 12 * MIB


def make_endless(path, start=0):
    with open(path, "r+b" if start else "wb", buffering=0) as file:
        for offset in range(start, 64 << 30, HOLE):  # Whole holes would be skipped.
            os.pwrite(file.fileno(), b"\0", offset)


class Endless:
    """A sparse file that keeps a backup busy until it is cut short."""

    def __init__(self, path):
        self.path = path
        path.write_bytes(noise(ENDLESS_HEAD, seed=99))
        make_endless(path, ENDLESS_HEAD)

    def is_reached_by(self, progress):
        return progress.path == os.fsencode(self.path) and progress.bytes_done > ENDLESS_HEAD

    def wait_for(self, job):
        wait_for(lambda: self.is_reached_by(job.activity.progress))

    def cut(self):
        os.utime(self.path)  # Truncating moves the ctime last, after a reader may have ended.
        os.truncate(self.path, ENDLESS_HEAD)
