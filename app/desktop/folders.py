"""Where Haypile and Borg keep their state."""

import os
import stat
from dataclasses import dataclass
from pathlib import Path

from platformdirs.unix import Unix

from app.domain.errors import HaypileError, Reason

COPIES = "copies"
"""The subfolder of `memory` for files that were opened from a backup."""


@dataclass(frozen=True)
class Folders:
    home: Path
    data_home: Path
    config_home: Path
    cache_home: Path
    state_home: Path
    runtime: Path
    memory: Path
    """For decrypted content, which must reach no disk."""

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
        return self.data_home / "haypile"

    @property
    def cache(self) -> Path:
        return self.cache_home / "haypile"

    @property
    def state(self) -> Path:
        return self.state_home / "haypile"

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
        own = (self.data, self.state, self.cache, self.borg_cache, self.borg_security)
        return tuple(map(os.fsencode, own))

    @property
    def catalogs(self) -> Path:
        return self.cache / "catalog"

    @property
    def names(self) -> Path:
        return self.data / "names"

    @property
    def mounts(self) -> Path:
        return self.runtime / "backups"

    def mount_claim(self, plan_id: str) -> Path:
        """A file with the id of the process that serves the mount. That process keeps it locked."""
        return self.state / "locks" / f"mount-{plan_id}"

    def lock(self, repository_id: str) -> Path:
        return self.state / "locks" / repository_id


def private_folder(folder: Path) -> Path:
    """Creates the folder if need be, accessible only to the user."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise state_unwritable(folder, error) from None
    return folder


def folder_in_memory(folders: Folders, name: str) -> Path:
    """Anybody may write in /dev/shm, so a folder that is there already may be somebody else's."""
    status = os.lstat(private_folder(folders.memory))
    if status.st_uid != os.geteuid() or not stat.S_ISDIR(status.st_mode):
        raise state_unwritable(folders.memory, PermissionError("It belongs to another user"))
    return private_folder(folders.memory / name)


def state_unwritable(path: Path, error: Exception) -> HaypileError:
    return HaypileError(Reason.LOCAL_STATE_UNWRITABLE, os.fsencode(path), detail=str(error))
