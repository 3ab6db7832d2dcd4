"""Small real disks. They are mounted in a namespace that ends with this process."""

import contextlib
import fcntl
import os
import struct
import subprocess
from pathlib import Path

BALLAST = "ballast"
_DRIVE_BYTES = 3 << 30
_SHUT_DOWN, _WITHOUT_FLUSHING = 0x8004587D, 2


def run(*command):
    subprocess.run(command, check=True, capture_output=True)


def in_memory(folder, size):
    folder.mkdir(parents=True, exist_ok=True)
    run("mount", "-t", "tmpfs", f"-osize={size},mode=700", "none", folder)


def fill(folder, leaving):
    with (folder / BALLAST).open("wb") as ballast:
        os.posix_fallocate(ballast.fileno(), 0, 1)
        while True:
            disk = os.statvfs(folder)
            more = disk.f_bavail * disk.f_frsize - leaving
            if more < disk.f_frsize:
                return
            size = os.fstat(ballast.fileno()).st_size
            try:
                os.posix_fallocate(ballast.fileno(), size, max(more // 2, disk.f_frsize))
            except OSError:
                return


class Drive:
    """An ext4 file system in a sparse file."""

    def __init__(self, folder, image):
        self.folder, self.image = folder, image
        folder.mkdir()
        image.touch()
        os.truncate(image, _DRIVE_BYTES)
        run("mkfs.ext4", "-qm0", "-N1024", "-Jsize=4", "-O^resize_inode", image)

    def plug_in(self):
        if not self.folder.is_mount():
            run("mount", "-oloop,noinit_itable", self.image, self.folder)

    def eject(self):
        if self.folder.is_mount():
            run("umount", "--lazy", self.folder)

    def pull_out(self):
        """Whatever was not synced is lost, and open files give I/O errors."""
        descriptor = os.open(self.folder, os.O_RDONLY)
        try:
            device = os.fstat(descriptor).st_dev
            loop = Path(f"/sys/dev/block/{os.major(device)}:{os.minor(device)}/loop")
            # On any other file system, this would stop the computer.
            assert (loop / "backing_file").read_text().strip() == str(self.image)
            fcntl.ioctl(descriptor, _SHUT_DOWN, struct.pack("I", _WITHOUT_FLUSHING))
        finally:
            os.close(descriptor)
        self.eject()

    def try_to_make_read_only(self):
        """It fails while a file is open for writing."""
        with contextlib.suppress(subprocess.CalledProcessError):
            run("mount", "-oremount,ro", self.folder)
            return True
        return False
