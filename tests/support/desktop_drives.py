"""The real udisksd and udevd, with loop devices for USB drives.

Both daemons run only in namespaces of their own, whose /dev holds no disk but our loop devices.
`python -m tests.support.desktop_drives COMMAND...`, which `in_namespace` builds, makes them.
"""

import fcntl
import os
import stat
import struct
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from app.desktop import drives
from tests.support.waiting import wait_for

INSIDE = "HAYPILE_TEST_PRIVATE_DEV"

_LOOP_CTL_ADD, _LOOP_CTL_REMOVE = 0x4C80, 0x4C81
_EXT4_IOC_SHUTDOWN, _WITHOUT_FLUSHING = 0x8004587D, 2
_CHARACTER_DEVICES = {
    "null": (1, 3),
    "zero": (1, 5),
    "random": (1, 8),
    "urandom": (1, 9),
    "fuse": (10, 229),
    "loop-control": (10, 237),
}
_RULE = (
    'KERNEL=="loop{number}", ACTION!="remove", IMPORT{{builtin}}="blkid", '
    'ENV{{UDISKS_SYSTEM}}="0", ENV{{UDISKS_AUTO}}="1"\n'
)
_RULES = Path("/lib/udev/rules.d")


def in_namespace(*command):
    return ["unshare", "-m", "-n", sys.executable, "-m", __spec__.name, *map(str, command)]


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


class UsbPorts:
    """Needs the desktop's system bus."""

    def __init__(self, desktop):
        assert os.environ.get(INSIDE), "udisksd must never see the machine's own disks"
        self._desktop = desktop
        self._sticks = []
        # From the process id, so that tests in parallel never share a device.
        first = 1000 + os.getpid() % 100_000 * 4
        self._free = list(range(first, first + 4))
        rules = "".join(_RULE.format(number=number) for number in self._free)
        (_RULES / "60-test.rules").write_text(rules)
        desktop.start("/lib/systemd/systemd-udevd", "--resolve-names=never")
        ping = ["udevadm", "control", "--ping"]
        wait_for(lambda: subprocess.run(ping, capture_output=True).returncode == 0)
        self.start_udisks()

    def start_udisks(self):
        self.udisks = self._desktop.serve(
            "SYSTEM", "org.freedesktop.UDisks2", "/usr/libexec/udisks2/udisksd"
        )

    def stick(self, label="STICK", file_system="ext4", options=()):
        """Freshly formatted, and not plugged in yet."""
        number = self._free.pop()
        image = self._desktop.folder / f"{number}.img"
        with image.open("wb") as blank:
            blank.truncate(128 << 20)
        run(f"mkfs.{file_system}", "-L", label, *options, image)
        self._sticks.append(Stick(image, number))
        return self._sticks[-1]

    def close(self):
        for stick in self._sticks:
            if stick.device.exists():
                stick.unplug()


class Stick:
    def __init__(self, image, number):
        self.image = image
        self.uuid = run("blkid", "-p", "-o", "value", "-s", "UUID", image)
        self.device = Path(f"/dev/loop{number}")
        self._number = number

    def plug_in(self):
        self._control(_LOOP_CTL_ADD)
        major, minor = Path("/sys/block", self.device.name, "dev").read_text().split(":")
        os.mknod(self.device, stat.S_IFBLK | 0o600, os.makedev(int(major), int(minor)))
        run("losetup", self.device, self.image)
        wait_for(lambda: drives.is_plugged_in(self.uuid))

    def mount(self):
        return Path(os.fsdecode(drives.mount(self.uuid)))

    def mounted_at(self):
        """As the kernel reports it, whatever UDisks2 says."""
        command = ["findmnt", "-n", "-o", "TARGET", "--source", self.device]
        found = subprocess.run(command, capture_output=True, text=True).stdout.splitlines()
        return Path(found[0]) if found else None

    def pull(self):
        """Without warning: what ext4 has not written is lost, and open files give I/O errors."""
        top = os.open(self.mounted_at(), os.O_RDONLY)
        fcntl.ioctl(top, _EXT4_IOC_SHUTDOWN, struct.pack("I", _WITHOUT_FLUSHING))
        os.close(top)
        self._detach()

    def unplug(self):
        """Also finishes a `pull`, once no file on it is open."""
        self._detach()
        wait_for(self._remove)
        self.device.unlink()
        wait_for(lambda: not drives.is_plugged_in(self.uuid))

    def _detach(self):
        if top := self.mounted_at():
            run("umount", "--lazy", top)
        if Path("/sys/block", self.device.name, "loop").exists():
            subprocess.run(["losetup", "-d", self.device], capture_output=True)

    def _remove(self):
        with suppress(OSError):
            self._control(_LOOP_CTL_REMOVE)
            return True
        return False

    def _control(self, request):
        with open("/dev/loop-control", "wb") as control:
            fcntl.ioctl(control, request, self._number)


def _hide_the_machine():
    for kind in ("mnt", "net"):
        own, parents = (os.readlink(f"/proc/{pid}/ns/{kind}") for pid in ("self", os.getppid()))
        assert own != parents, "Start this through in_namespace"
    # An X server in here cannot tell which of the displays outside are taken.
    for folder in ("/run", "/media", "/var/lib/udisks2", _RULES, "/tmp/.X11-unix", "/dev"):
        os.makedirs(folder, exist_ok=True)
        run("mount", "-t", "tmpfs", "none", folder)
    for name, numbers in _CHARACTER_DEVICES.items():
        os.mknod(f"/dev/{name}", stat.S_IFCHR, os.makedev(*numbers))
        os.chmod(f"/dev/{name}", 0o666)
    os.mkdir("/dev/shm")
    os.symlink("/proc/self/fd", "/dev/fd")
    run("mount", "-o", "remount,bind,ro", "/sys")
    # For kernels without exFAT, which is then driven from user space.
    os.mkdir("/run/helpers")
    os.symlink("mount.exfat-fuse", "/run/helpers/mount.exfat")
    run("mount", "-t", "overlay", "overlay", "-o", "lowerdir=/run/helpers:/usr/sbin", "/usr/sbin")


if __name__ == "__main__":
    _hide_the_machine()
    os.execvpe(sys.argv[1], sys.argv[1:], {**os.environ, INSIDE: "1"})
