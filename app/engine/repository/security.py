"""What Borg remembers about a repository on this computer: its key's type, and its last change.

It keeps both twice, in its security folder and in its cache. Either copy may be lost or damaged,
so they are read here and not by Borg, which would also want to write before it reads a backup.
"""

import configparser
import contextlib
import os
import re
import secrets
import shutil
from pathlib import Path
from typing import Any

from borg.cache import SecurityManager

from app.desktop.folders import Folders
from app.shortages import shortage_behind

_TIME = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}"
_FORMS = {"key-type": r"\d", "manifest-timestamp": _TIME, "location": r"(?s).+"}
_IN_CACHE = {"key-type": "key_type", "manifest-timestamp": "timestamp"}


class SecurityRecord:
    def __init__(self, folders: Folders, repository_id: str):
        self._folder = folders.borg_security / repository_id
        self._cache_config = folders.borg_cache / repository_id / "config"

    def contradicts(self, key: Any) -> bool:
        known = self._both("key-type")
        return bool(known) and str(key.TYPE) not in known

    def last_change(self) -> str:
        """The time of the newest manifest that was seen. It rises whatever the clock says."""
        return max(self._both("manifest-timestamp"), default="")

    def drop_unusable(self) -> None:
        """Call before Borg writes, which fails on a file that is damaged or another user's."""
        if self._folder.exists() and not os.access(self._folder, os.R_OK | os.W_OK | os.X_OK):
            discard_folder(self._folder)
        self._folder.mkdir(parents=True, exist_ok=True)
        for name in _FORMS:
            if not self._own(name):
                (self._folder / name).unlink(missing_ok=True)

    def keep_if_unknown(self, borg: Any, manifest: Any) -> None:
        """So that a rollback is noticed even if this computer only ever reads."""
        with contextlib.suppress(OSError):
            if not (all(map(self._own, _FORMS)) or self.contradicts(manifest.key)):
                self.drop_unusable()
                SecurityManager(borg).save(manifest, manifest.key)

    def _own(self, name: str) -> str | None:
        try:
            return _if_valid(name, (self._folder / name).read_text())
        except (OSError, ValueError) as error:
            if shortage_behind(error):
                raise
            return None

    def _both(self, name: str) -> set[str]:
        config = configparser.ConfigParser(interpolation=None)
        with contextlib.suppress(configparser.Error, ValueError):
            config.read(self._cache_config)
        cached = _if_valid(name, str(config.get("cache", _IN_CACHE[name], fallback="")))
        return {value for value in (self._own(name), cached) if value}


def discard_folder(folder: Path) -> None:
    """Renames it first: that is atomic, and works even if it belongs to another user."""
    aside = folder.rename(folder.with_name(f"{folder.name}.{secrets.token_hex(4)}.old"))
    shutil.rmtree(aside, ignore_errors=True)


def _if_valid(name: str, text: str) -> str | None:
    return text if re.fullmatch(_FORMS[name], text) else None
