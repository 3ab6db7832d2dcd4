"""Writes a repository's `config` anew. The key is the only thing in it that cannot be made up."""

import base64
import configparser
import contextlib
import io
import os
import shutil
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from borg.constants import DEFAULT_MAX_SEGMENT_SIZE
from borg.crypto.key import KeyBlobStorage, PlaintextKey, identify_key
from borg.crypto.low_level import CryptoError
from borg.helpers import Error, Manifest
from borg.repository import LoggedIO

from app.domain.errors import HaypileError, Reason
from app.domain.location import Cloud
from app.engine.repository import patches
from app.engine.repository.cloud import set_up
from app.engine.repository.folder.segments import write_atomically
from app.engine.repository.folder.variants import Reading
from app.engine.repository.key_management import is_well_formed, unlock
from app.engine.runtime.parent import ParentConnection
from app.jobs.tasks import RebuildConfig
from app.locations import on_disk
from app.locations.config_damage import read_config
from app.locations.parity_folder import ParityFolder

_SEGMENTS_PER_DIR = (1000, 10_000)
"""Today's default, and that of Borg 1.0."""


def rebuild_config(task: RebuildConfig, parent: ParentConnection) -> None:
    """Raises CONFIG_DAMAGED unless the parity has a copy, the key is given, or there is no key."""
    patches.apply(task.repo.password)
    if isinstance(task.repo.location, Cloud):
        set_up.replace_lost_config(task.repo, task.repo.location, partial(_identity, task))
        return
    if on_disk.repository_id(task.repo.address):  # It was unreadable only for a moment.
        return
    folder, copy = (
        Path(os.fsdecode(task.repo.address)),
        ParityFolder(task.repo.address).config_copy(),
    )
    is_ours = copy and task.repo.id in ("", read_config(copy).get("id"))
    text = copy if copy and is_ours else _made_up(folder, task)
    with contextlib.suppress(FileNotFoundError):  # A part of it may still be of use.
        shutil.copyfile(folder / "config", folder / "config.damaged")
    write_atomically(folder / "config", text)


def _made_up(folder: Path, task: RebuildConfig) -> bytes:
    per_dir, manifest = _find_manifest(folder)
    config = configparser.ConfigParser(interpolation=None)
    config["repository"] = {
        "version": "1",
        "segments_per_dir": str(per_dir),
        "max_segment_size": str(DEFAULT_MAX_SEGMENT_SIZE),
        **_identity(task, manifest),
    }
    config.write(text := io.StringIO())
    return text.getvalue().encode()


def _identity(task: RebuildConfig, manifest: bytes) -> dict[str, str]:
    """The config's id, and its key if it had one."""
    kind = identify_key(manifest)
    if not task.key:
        if kind is not PlaintextKey or task.repo.has_key:
            raise HaypileError(Reason.CONFIG_DAMAGED, task.repo.address)
        return {"id": task.repo.id or os.urandom(32).hex()}
    found = {"id": _id_from_key(task, kind, manifest)}
    if kind.STORAGE == KeyBlobStorage.REPO:
        found["key"] = base64.encodebytes(task.key).decode().strip()
    return found


def _find_manifest(folder: Path) -> tuple[int, bytes]:
    for per_dir in _SEGMENTS_PER_DIR:
        borg = Reading(str(folder), lock=False)
        borg.io = LoggedIO(str(folder), 0, per_dir)
        with contextlib.closing(borg.io), contextlib.suppress(FileNotFoundError):
            return per_dir, borg.get(Manifest.MANIFEST_ID)
    raise HaypileError(Reason.REPOSITORY_DAMAGED, os.fsencode(folder), detail="no manifest")


def _id_from_key(task: RebuildConfig, kind: Any, manifest: bytes) -> str:
    if not is_well_formed(task.key):
        raise HaypileError(Reason.KEY_DAMAGED)
    if kind is PlaintextKey:
        raise HaypileError(Reason.KEY_FOREIGN)
    # Borg asks a key's repository for its id, to find its folder on this computer.
    key = kind(SimpleNamespace(id=bytes(32), id_str=""))
    if unlock(key, task.key, task.passwords) is None:
        raise HaypileError(Reason.KEY_PASSWORD_NEEDED)
    try:
        key.init_ciphers(manifest)
        key.unpack_and_verify_manifest(key.decrypt(None, manifest))
    except (Error, CryptoError):
        raise HaypileError(Reason.KEY_FOREIGN) from None
    return str(key.repository_id.hex())
