"""Disks that misbehave for a while. A test that uses them needs the `mounts` fixture."""

import contextlib
import fcntl
import os
import struct

from tests.support.file_systems import Disk, run

_EXT4_IOC_SHUTDOWN, _AFTER_FLUSHING = 0x8004587D, 0


@contextlib.contextmanager
def read_only(folder):
    run("mount", "--bind", "-o", "ro", folder, folder)
    try:
        yield
    finally:
        run("umount", "--lazy", folder)


@contextlib.contextmanager
def failing_disk(folder, scratch):
    """The folder's files give input/output errors, as when a cable has come loose."""
    with Disk(scratch / "failing.img", megabytes=16) as disk:
        disk.mount(scratch / "failing")
        run("cp", "--archive", f"{folder}/.", disk.folder)
        disk.unmount()
        top = os.open(disk.mount(folder).folder, os.O_RDONLY)
        fcntl.ioctl(top, _EXT4_IOC_SHUTDOWN, struct.pack("I", _AFTER_FLUSHING))
        os.close(top)
        yield
