"""Where Haypile and Borg keep their state."""

import os
import re
import stat
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from platformdirs.unix import Unix

from app.desktop.private_file import write_privately
from app.domain.errors import HaypileError, Problem, Reason
from app.domain.values import frozen
from app.shortages import present_shortage, shortage_behind, temporary_shortage, write_error

COPIES = "copies"
"""The subfolder of `memory` for files that were opened from a backup."""
SCRATCH = "scratch"


@frozen
class Folders:
    home: Path
    data_home: Path
    config_home: Path
    cache_home: Path
    state_home: Path
    runtime: Path
    memory: Path
    """For decrypted content, which must reach no disk."""
    obstacle: Problem | None = None
    """Why Haypile's own folders cannot be written. Its state is then a copy in `scratch`."""

    @classmethod
    def from_environment(cls) -> "Folders":
        xdg = Unix()
        # Under cron there is no runtime folder, and only our own state folder is a safe stand-in.
        runtime = os.environ.get("XDG_RUNTIME_DIR")
        return cls(
            Path.home(),
            xdg.user_data_path,
            xdg.user_config_path,
            xdg.user_cache_path,
            xdg.user_state_path,
            Path(runtime, "haypile") if runtime else xdg.user_state_path / "haypile" / "run",
            Path(runtime, "haypile") if runtime else Path(f"/dev/shm/haypile-{os.getuid()}"),
        )

    @property
    def data(self) -> Path:
        return self.scratch / "data" if self.obstacle else self.data_home / "haypile"

    @property
    def cache(self) -> Path:
        return self.scratch / "cache" if self.obstacle else self.cache_home / "haypile"

    @property
    def state(self) -> Path:
        return self.scratch / "state" if self.obstacle else self.state_home / "haypile"

    @property
    def scratch(self) -> Path:
        return self.memory / SCRATCH

    @property
    def settings(self) -> Path:
        return self.data / "settings.db"

    @property
    def borg_cache(self) -> Path:
        return self.cache_home / "borg"

    @property
    def borg_security(self) -> Path:
        return self.config_home / "borg" / "security"

    @property
    def live_state(self) -> tuple[bytes, ...]:
        """Never backed up, since it changes with every run and may hold passwords. Never
        restored, since an old copy would undo settings, or make Borg reuse encryption counters."""
        lasting = replace(self, obstacle=None)
        own = (lasting.data, lasting.state, lasting.cache, self.borg_cache, self.borg_security)
        return tuple(map(os.fsencode, own))

    @property
    def catalogs(self) -> Path:
        return self.cache / "catalog"

    @property
    def names(self) -> Path:
        return self.data / "names"

    @property
    def mounts(self) -> Path:
        return (self.scratch if self.obstacle else self.runtime) / "backups"

    def cloud_cache(self, repository_id: str) -> Path:
        return self.cache / "cloud" / repository_id

    @property
    def trusted(self) -> Path:
        """The certificates and SFTP host keys that the user has confirmed."""
        return self.data / "trusted"

    def mount_claim(self, plan_id: str) -> Path:
        """A file with the id of the process that serves the mount. That process keeps it locked."""
        return self.state / "locks" / f"mount-{plan_id}"

    def lock(self, repository_id: str) -> Path:
        return self.state / "locks" / repository_id

    def require_lasting(self) -> None:
        """Call before a change that would be lost, or unsafe, with the state in `scratch`."""
        if self.obstacle:
            raise HaypileError.of(self.obstacle)


def private_folder(folder: Path) -> Path:
    """Creates the folder if need be, accessible only to the user."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise state_unwritable(folder, error) from None
    return folder


def write_state(path: Path, data: bytes) -> None:
    """Writes one of our own files atomically, and its folder, for the user alone."""
    private_folder(path.parent)
    try:
        write_privately(os.fsencode(path), data)
    except OSError as error:
        raise state_unwritable(path, error) from None


def folder_in_memory(folders: Folders, name: str) -> Path:
    """Anybody may write in /dev/shm, so a folder that is there already may be somebody else's."""
    status = os.lstat(private_folder(folders.memory))
    if status.st_uid != os.geteuid() or not stat.S_ISDIR(status.st_mode):
        raise state_unwritable(folders.memory, PermissionError("It belongs to another user"))
    return private_folder(folders.memory / name)


def first_unwritable(folders: Iterable[Path]) -> Problem | None:
    for folder in folders:
        if error := write_error(folder):
            return Problem(
                Reason.LOCAL_STATE_UNWRITABLE, bytes(folder), detail=error.strerror or ""
            )
    return None


def state_unwritable(path: Path, error: Exception) -> HaypileError:
    """SQLite's errors do not tell what was lacking, nor in which folder, so that is tested."""
    problem, detail = shortage_behind(error), str(error)
    # A repository's id tells the user nothing, and is too long to be wrapped.
    shown = re.split(rb"/[^/]*[0-9a-f]{64}", bytes(path))[0]
    if not problem and isinstance(error, FileNotFoundError):
        problem = Problem(Reason.LOCAL_STATE_CHANGED, shown, detail=detail)
    if not (problem or isinstance(error, OSError)):
        problem = present_shortage(detail)
        if not (problem or write_error(path.parent)):
            problem = temporary_shortage(detail)
            if not (problem or path.exists()):
                problem = Problem(Reason.LOCAL_STATE_CHANGED, shown, detail=detail)
    return HaypileError.of(problem or Problem(Reason.LOCAL_STATE_UNWRITABLE, shown, "", detail))
