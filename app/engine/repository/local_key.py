"""The key that encrypts a repository's local files. It is derived from the repository's key."""

import contextlib
import hmac
from typing import Any

from app.catalog import database, local_files
from app.desktop.folders import Folders
from app.domain.errors import HaypileError


def derive(key: Any) -> bytes:
    """Does not use `id_key`: a file with this text in it would have the result as its chunk id."""
    return hmac.digest(key.enc_key + key.enc_hmac_key, b"haypile local files", "sha256")


def remember(folders: Folders, repository_id: str, password: str | None, key: Any) -> None:
    """Saves the local key. A failure only prevents browsing while the repository is absent."""
    with contextlib.suppress(HaypileError, OSError, *database.FAILURES):
        local_files.save_key(folders, repository_id, password or "", derive(key))
