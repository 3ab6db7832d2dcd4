"""Finds a repository in a cloud or the place for a new one, and tests that it can be written."""

import contextlib
import os
import posixpath
import re
import secrets
from collections.abc import Callable, Iterator
from dataclasses import replace

from borg.helpers import Manifest
from borg.repository import REPOSITORY_README

from app.desktop.folders import Folders
from app.domain.errors import HaypileError, Reason
from app.domain.location import Cloud
from app.engine.repository.cloud import config_file
from app.engine.repository.cloud.borg_repository import CloudBorg
from app.engine.repository.cloud.config_file import Config
from app.engine.repository.cloud.lease import Lease
from app.engine.repository.cloud.listing import Listing
from app.engine.repository.cloud.local_copy import LocalCopy
from app.engine.repository.cloud.remote import connected
from app.engine.repository.cloud.segment_log import SEGMENT_BYTES
from app.engine.repository.cloud.storage import ChangedFileError, Storage
from app.engine.runtime.parent import ParentConnection
from app.jobs.locks import fail_if_busy
from app.jobs.tasks import RepoSpec, TryWriting

_LEFT_BY_SET_UP = re.compile(r"README|haypile-(lease|gap|trial|config).*|.*\.haypile-new")


def find_folder(
    storage: Storage, damaged_ok: bool = False
) -> tuple[Storage, Listing, Config | None]:
    """The chosen folder if it is a repository or is free to become one, else our subfolder."""
    for candidate in (storage, storage.at(storage.cloud.subfolder())):
        if (listing := candidate.list()) is None:
            require_parent(candidate)
            return candidate, Listing(), None
        if config := config_file.read_config(candidate, listing, None):
            return candidate, listing, config
        if listing.has_backups:
            if damaged_ok:
                return candidate, listing, None
            raise HaypileError(Reason.CONFIG_DAMAGED, candidate.cloud.address)
        # The top of an account gets a subfolder even when empty: people put other things there.
        if _is_free(listing) and candidate.cloud.path.strip("/"):
            return candidate, listing, None
    raise HaypileError(Reason.DESTINATION_NOT_A_FOLDER, storage.cloud.address)


def require_parent(storage: Storage) -> None:
    """For a folder that is missing. Buckets and shares are never made: they need decisions."""
    cloud, path = storage.cloud, storage.cloud.path
    top = path.lstrip("/").partition("/")[0]
    while (parent := posixpath.dirname(path)) != path:
        path = parent
        if storage.features["BucketBased"] and not path.strip("/"):
            break
        try:
            if storage.at(replace(cloud, path=path)).list() is not None:
                return
        except HaypileError as error:  # Above its folders, a WebDAV server is an ordinary site.
            if error.reason not in (Reason.CLOUD_FAILING, Reason.LOGIN_REFUSED):
                raise
    missing = top if storage.features["BucketBased"] else cloud.path
    raise HaypileError(Reason.CLOUD_PLACE_MISSING, cloud.address, missing)


def reserve(storage: Storage, computer: str) -> Config:
    """It goes by a listing that shows our own lease, since "not found" may be false."""
    lease = Lease(storage, computer)
    listing = lease.acquire(Listing(), fail_if_busy)
    try:
        config = config_file.read_config(storage, listing, None)
        if listing.segments or not (config or _is_free(listing)):
            raise HaypileError(Reason.DESTINATION_BUSY, storage.cloud.address)
        if not config:  # Only the copy: `config` itself is never uploaded without its key.
            config = config_file.new_config(SEGMENT_BYTES)
            storage.write(config_file.COPY, config.as_bytes(), replaces=True)
        if "README" not in listing.files:  # Alone, it would look like a file of the user's.
            storage.write("README", REPOSITORY_README.encode())
        return config
    finally:
        lease.release()


def replace_lost_config(
    repo: RepoSpec, cloud: Cloud, identify: Callable[[bytes], dict[str, str]]
) -> None:
    """`identify` gets the stored manifest, and returns the id and the key."""
    with connected(cloud, repo.folders) as (_, chosen):
        storage, _, config = find_folder(chosen, damaged_ok=True)
        if not config:
            config = config_file.new_config(SEGMENT_BYTES)
            config["repository"].update(identify(stored_manifest(storage, config, repo.folders)))
            config_file.write_config(storage, config, None)


def stored_manifest(storage: Storage, config: Config, folders: Folders) -> bytes:
    local = LocalCopy(folders.cloud_cache(config.id))
    with contextlib.closing(CloudBorg(storage, storage.everything(), config, local, True)) as borg:
        return borg.get(Manifest.MANIFEST_ID)


def try_writing(task: TryWriting, parent: ParentConnection) -> None:
    """Some servers ignore a request for a range, and every restore from them would fail."""
    cloud = task.repo.location
    assert isinstance(cloud, Cloud)
    with connected(cloud, task.repo.folders) as (_, storage), trial_file(storage) as name:
        storage.write(name, data := os.urandom(1000))
        with contextlib.suppress(ChangedFileError):
            if storage.read(name, 500, 600, len(data)) == data[500:600]:
                return
        detail = "a part of a file was not read back as it was written"
        raise HaypileError(Reason.CLOUD_FAILING, cloud.address, detail=detail)


@contextlib.contextmanager
def trial_file(storage: Storage) -> Iterator[str]:
    """A name to write to. Neither the file stays, nor a folder that was made for it."""
    is_new, name = storage.list() is None, f"haypile-trial.{secrets.token_hex(8)}"
    try:
        yield name
    except BaseException:
        with contextlib.suppress(HaypileError):
            for each in (storage.list() or Listing()).starting_with(name):
                storage.delete(each)
        raise
    else:
        storage.delete(name)
    finally:
        if is_new:
            storage.remove_if_empty()


def _is_free(listing: Listing) -> bool:
    """Whether it has at most what a set-up leaves when it is killed."""
    is_begun = any(name.startswith("haypile-") for name in listing.files)
    others = [name for name in listing.files if not (is_begun and _LEFT_BY_SET_UP.fullmatch(name))]
    return not (listing.folders or others)
