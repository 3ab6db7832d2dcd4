"""Faults that damage one file: of the repository, or of those kept on this computer."""

import os

from app.domain.errors import Reason
from tests.faults.computer import PASSWORD, PLAN
from tests.faults.faults import Fault

_IN_REPOSITORY = (Reason.REPOSITORY_DAMAGED, Reason.DAMAGE_UNREPAIRED)
_REBUILT = (Reason.LOCAL_STATE_CHANGED,)
# The folder, the files in it, and the reasons that Haypile may give.
FILES = {
    "segment": ("repository", "data/*/*", _IN_REPOSITORY),
    "index": ("repository", "index.*", _IN_REPOSITORY),
    "parity": ("repository", "parity/v*/*_*", ()),
    "catalog": ("cache", "haypile/catalog/*", (Reason.CATALOG_DAMAGED, *_REBUILT)),
    "settings": ("data", "haypile/settings.db", (Reason.SETTINGS_RECOVERED,)),
    "password": ("data", "haypile/passwords/*", (Reason.PASSWORD_NEEDED, Reason.PASSWORD_WRONG)),
    "spare": ("data", "haypile/settings.spare", ()),
    "names": ("data", "haypile/names/*", (Reason.CATALOG_DAMAGED, *_REBUILT)),
    "locks": ("home", ".local/state/haypile/**/*", _REBUILT),
    "borg-cache": ("cache", "borg/**/*", _REBUILT),
    "borg-security": ("home", ".config/borg/**/*", _REBUILT),
}


class DamageFile(Fault):
    def __init__(self, computer, rng, harm, damages):
        super().__init__(computer, rng)
        self._harm, self.damages = harm, damages
        self._folder, self._pattern, self.causes = FILES[damages]
        self.may_block_restore = damages in ("segment", "settings", "password")

    def applies_to(self, name, operation):
        return self.damages != "parity" or name != "lossy-repair"

    def applies_at(self, is_server):
        return not (is_server and self.damages == "parity")

    def strike(self, front_end, stop_point):
        found = sorted(getattr(self.computer, self._folder).glob(self._pattern))
        files = [path for path in found if self._is_worth_damaging(path)]
        if files:
            self._harm(self.rng.choice(files), self.rng)
        return bool(files)

    def undo(self):
        if self.damages == "password":  # Nothing can rebuild it, so the user gives it again.
            self.computer.haypile("set", PLAN, "--password-in", "file", password=PASSWORD)

    def _is_worth_damaging(self, path):
        """A program that maps a file dies if that is cut short, as SQLite's "-shm" would be."""
        if not path.is_file() or path.name.endswith("-shm"):
            return False
        return path.stat().st_size or self.damages in ("locks", "borg-cache", "borg-security")


def flip(path, rng):
    """Flips bits in bytes that are in use, since most of an index or a small database is zeros."""
    used = [at for at, byte in enumerate(path.read_bytes()) if byte] or [0]
    with path.open("r+b", buffering=0) as file:
        for at in rng.choices(used, k=rng.choice([1, 3, 10])):
            (byte,) = os.pread(file.fileno(), 1, at)
            os.pwrite(file.fileno(), bytes([byte ^ 1 << rng.randrange(8)]), at)


def truncate(path, rng):
    os.truncate(path, rng.randrange(path.stat().st_size or 1))


def delete(path, rng):
    path.unlink()


def empty(path, rng):
    os.truncate(path, 0)
