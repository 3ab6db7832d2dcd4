"""The key of this computer's files about a repository. It follows from the repository's own."""

import contextlib
import hmac
from typing import Any

from app.catalog import database, local_files
from app.desktop.folders import Folders
from app.domain.errors import HaypileError


def derive(key: Any) -> bytes:
    """Not from the key for ids: a file with these words in it would have the result as its id."""
    return hmac.digest(key.enc_key + key.enc_hmac_key, b"haypile local files", "sha256")


def remember(folders: Folders, repository_id: str, password: str | None, key: Any) -> None:
    """Failing costs nothing but browsing while the repository is away."""
    with contextlib.suppress(HaypileError, OSError, *database.FAILURES):
        local_files.save_key(folders, repository_id, password or "", derive(key))
