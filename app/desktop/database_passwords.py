"""The passwords of imported databases. A command reads its own from a private file, so that it is
in no plan, export, log or backup."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from app.desktop.folders import Folders, write_state


def file_for(folders: Folders, plan_id: str, output_name: str) -> Path:
    return _folder(folders, plan_id) / output_name


def keep(folders: Folders, plan_id: str, passwords: Iterable[tuple[str, str]]) -> None:
    for output_name, password in passwords:
        path = file_for(folders, plan_id, output_name)
        write_state(path, password.encode(errors="surrogateescape"))


def discard(folders: Folders, plan_id: str) -> None:
    shutil.rmtree(_folder(folders, plan_id), ignore_errors=True)


def _folder(folders: Folders, plan_id: str) -> Path:
    return folders.data / "database-passwords" / plan_id
