"""A cloud repository's `config`, which holds its id and its key.

Few stores replace a file in one step, so it has a second copy, which is written first.
"""

import configparser
import contextlib
import io
import os

from borg.constants import DEFAULT_SEGMENTS_PER_DIR

from app.desktop.folders import Folders
from app.domain.destination import is_repository_id
from app.domain.errors import HaypileError, Reason
from app.engine.repository.cloud.listing import Listing
from app.engine.repository.cloud.local_copy import LocalCopy
from app.engine.repository.cloud.remote import connected
from app.engine.repository.cloud.storage import ChangedFileError, Storage

CONFIG, COPY = "config", "haypile-config"
_MAX_BYTES, _ATTEMPTS = 100_000, 3


class Config(configparser.ConfigParser):
    needs_upload = False
    """Whether the file or its copy is missing or damaged, or the two may differ."""

    def __init__(self) -> None:
        super().__init__(interpolation=None)

    @property
    def id(self) -> str:
        return self.get("repository", "id")

    def as_bytes(self) -> bytes:
        self.write(text := io.StringIO())
        return text.getvalue().encode()


def new_config(segment_size: int) -> Config:
    config = Config()
    config["repository"] = {
        "version": "1",
        "segments_per_dir": str(DEFAULT_SEGMENTS_PER_DIR),
        "max_segment_size": str(segment_size),
        "append_only": "0",
        "storage_quota": "0",
        "additional_free_space": "0",
        "id": os.urandom(32).hex(),
    }
    return config


def read_config(storage: Storage, listing: Listing, local: LocalCopy | None) -> Config | None:
    """None if the folder has none. It is downloaded only if its size or time has changed."""
    if "config" in listing.folders:
        inside = storage.list("config")
        if inside and {"config/id", "config/version"} <= inside.files.keys():
            raise HaypileError(Reason.BORG2_REPOSITORY, storage.cloud.address)
    for name in (CONFIG, COPY):
        if not (file := listing.files.get(name)) or file.size > _MAX_BYTES:
            continue
        stamp = f"{name} {file.size} {file.time}"
        if not (text := local and local.config(stamp)):
            try:
                text = storage.read(name, 0, file.size, file.size)
            except ChangedFileError:
                raise HaypileError(Reason.DESTINATION_CHANGED, storage.cloud.address) from None
        if config := _parsed(text):
            if config.get("repository", "version") != "1":
                raise HaypileError(Reason.BORG2_REPOSITORY, storage.cloud.address)
            if local and not local.config(stamp):
                local.keep_config(stamp, text)
            config.needs_upload = name == COPY or not _is_copied(listing)
            return config
    return None


def write_config(storage: Storage, config: Config, local: LocalCopy | None) -> None:
    if local:
        local.keep_config("", b"")  # An older password would still open it.
    text = config.as_bytes()
    for _ in range(_ATTEMPTS):
        with contextlib.suppress(ChangedFileError):
            storage.write(COPY, text, replaces=True)
            _replace_with_copy(storage, text)
            # An earlier upload of the copy may have arrived in between, even one without the key.
            if storage.read(CONFIG, 0, len(text), len(text)) == text:
                config.needs_upload = False
                return
    detail = "the config was not read back as it was written"
    raise HaypileError(Reason.CLOUD_FAILING, storage.cloud.address, detail=detail)


def _replace_with_copy(storage: Storage, text: bytes) -> None:
    """A rename would first delete the old one, and an upload could arrive after a later one."""
    if storage.is_webdav:  # Only another rclone can be allowed to overwrite.
        with connected(storage.cloud, Folders.from_environment()) as (_, overwriting):
            overwriting.overwrites, overwriting.before_change = True, storage.before_change
            overwriting.copy_over(COPY, CONFIG, len(text))
    elif storage.can_copy_over:
        storage.copy_over(COPY, CONFIG, len(text))
    else:
        storage.write(CONFIG, text, replaces=True)


def _is_copied(listing: Listing) -> bool:
    config, copy = listing.files[CONFIG], listing.files.get(COPY)
    return copy is not None and copy.size == config.size and copy.time <= config.time


def _parsed(text: bytes) -> Config | None:
    config = Config()
    try:
        config.read_string(text.decode("ascii"))
        config.get("repository", "version")
        config.get("repository", "max_segment_size")
        is_sound = (
            is_repository_id(config.id) and config.getint("repository", "segments_per_dir") > 0
        )
    except (ValueError, configparser.Error):
        return None
    return config if is_sound else None
