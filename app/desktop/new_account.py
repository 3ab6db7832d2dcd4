"""The files that a new account starts with, which stand in the way of restoring a home folder."""

import contextlib
import filecmp
from collections.abc import Iterator
from pathlib import Path

from app.desktop import keyring_files
from app.desktop.folders import Folders

SKELETON = Path("/etc/skel")
_NEARLY_EMPTY_BYTES = 1024
"""Enough for a keyring that holds only the backups' password."""


def default_files(folders: Folders, is_new_computer: bool) -> frozenset[bytes]:
    """Those that the first login generates cannot be told for sure, so need a new computer."""
    found = [*_from_skeleton(folders.home), *(_generated(folders) if is_new_computer else ())]
    return frozenset(bytes(file.parent.resolve() / file.name) for file in found)


def _from_skeleton(home: Path) -> Iterator[Path]:
    for model in SKELETON.rglob("*"):
        file = home / model.relative_to(SKELETON)
        with contextlib.suppress(OSError):
            if not file.is_symlink() and filecmp.cmp(model, file, shallow=False):
                yield file


def _generated(folders: Folders) -> Iterator[Path]:
    files = list(folders.config_home.glob("user-dirs.*"))
    keyrings = (folders.data_home / "keyrings").resolve()
    if bytes(keyrings) not in keyring_files.in_use(folders):
        files += keyrings.glob("*")
    for file in files:
        with contextlib.suppress(OSError):
            if not file.is_symlink() and file.stat().st_size <= _NEARLY_EMPTY_BYTES:
                yield file
