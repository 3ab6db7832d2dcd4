"""The files of one folder in a cloud. Each call is repeated a few times before it fails."""

import contextlib
import os
import posixpath
import secrets
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import datetime
from functools import cached_property, partial
from typing import Any, TypeVar

from app.compat import memfd_create
from app.domain.errors import HaypileError, Problem, Reason
from app.domain.location import Cloud, Space
from app.engine.repository.cloud.failures import is_not_found, problem_of
from app.engine.repository.cloud.listing import UNFINISHED, File, Listing
from app.engine.repository.cloud.rclone import Client, RcloneEndedError, RcloneError

T = TypeVar("T")

_PAUSES_AT_FIRST, _PAUSES = (0.2, 1.0), (0.2, 1.0, 3.0, 8.0)
_MAY_PASS = (
    Reason.CONNECTION_LOST,
    Reason.SERVER_UNREACHABLE,
    Reason.CLOUD_BUSY,
    Reason.CLOUD_FAILING,
)
_LOOKS_BEFORE_BELIEVING = 3
_ONCE = {"LowLevelRetries": 1}
"""rclone would repeat an upload without asking `before_change`, and under the same name."""
_SLACK_BYTES = 1 << 20
_DELETIONS_AT_ONCE = 4


class ChangedFileError(Exception):
    """A read has failed, and a fresh listing shows that the file is gone or has another size."""

    def __init__(self, listing: Listing):
        super().__init__()
        self.listing = listing


class Storage:
    """Thread-safe, and can be sent to a worker."""

    def __init__(self, client: Client, cloud: Cloud, remote: str, kind: str):
        self._arguments = client, cloud, remote, kind
        self.cloud, self._client, self._prefix = cloud, client, cloud.path.lstrip("/")
        # Naming the folder in each call saves the request with which rclone would look at it.
        root = ":/" if cloud.path.startswith("/") else ":"
        self._remote = self._unconfirmed = self._for_deleting = remote + root
        if kind == "s3":  # Each of these saves a request for each file.
            self._remote = f"{remote},no_check_bucket{root}"
            self._unconfirmed = f"{remote},no_check_bucket,no_head{root}"
            self._for_deleting = f"{remote},no_check_bucket,no_head_object{root}"
        self.before_change: Callable[[str], None] = lambda name: None
        """Is given the file's name before each attempt to change it, and may raise."""
        self.is_webdav, self.can_copy_over = kind == "webdav", kind in ("webdav", "s3")
        self.overwrites = False
        """For WebDAV, and only before the first request: see `_set_overwriting`."""
        self._has_answered = False
        self._folders: set[str] = set()
        self._making_folder = threading.Lock()

    def __reduce__(self) -> tuple[object, ...]:
        return Storage, self._arguments, {"_has_answered": True}

    def at(self, cloud: Cloud) -> "Storage":
        """Another folder of the same account."""
        client, _, remote, kind = self._arguments
        return Storage(client, cloud, remote, kind)

    # Reading.

    def list(self, folder: str = "", deep: bool = False) -> Listing | None:
        """None if there is no such folder. Paths are relative to ours, whichever is listed."""
        options = {"recurse": deep, "noMimeType": True}
        call = partial(self._call, "list", self._path(folder), opt=options)

        def attempt(_: bool) -> Any:
            for _look in range(_LOOKS_BEFORE_BELIEVING):
                try:
                    entries = call()["list"]
                except RcloneError as error:
                    if not is_not_found(str(error)):
                        raise
                    entries = None
                # After an answer that broke off, rclone lists the same files twice.
                if entries is not None and len({each["Path"] for each in entries}) == len(entries):
                    break
            return entries

        try:
            entries = self._retrying(attempt)
        except HaypileError as error:
            if error.reason is Reason.DESTINATION_UNWRITABLE:  # The account may not even look.
                raise HaypileError.of(replace(error.problem, reason=Reason.LOGIN_REFUSED)) from None
            raise
        return None if entries is None else self._listing(entries)

    def everything(self) -> Listing:
        """Raises if the folder is gone, which is no damage to one of its files."""
        if (listing := self.list(deep=True)) is None or not listing.files:
            raise HaypileError(Reason.SERVER_LACKS_BACKUPS, self.cloud.address)
        return listing

    def read(self, name: str, start: int, end: int, size: int) -> bytes:
        """`size` is the file's when it was listed. Raises ChangedFileError if that is outdated."""

        def attempt(is_retry: bool) -> bytes:
            if is_retry and (found := self._confirmed_change(name, size)):
                raise ChangedFileError(found)
            return self._client.get(self._remote, self._path(name), start, end)

        return self._retrying(attempt) if start < end else b""

    def pieces(self, name: str, size: int, length: int = 8 << 20) -> Iterator[bytes]:
        return (self.read(name, at, min(at + length, size), size) for at in range(0, size, length))

    def space(self) -> Space | None:
        """Buckets have no size, and many servers do not tell."""
        try:
            told = self._client.call("operations/about", fs=self._remote + self._prefix)
        except RcloneError:
            return None
        free = told.get("free", -1)
        return Space(free, told.get("total") or free + told.get("used", 0)) if free >= 0 else None

    def transferred(self) -> int:
        """The bytes that rclone has moved for any process, or 0 if it has ended."""
        try:
            return int(self._client.call("core/stats")["bytes"])
        except RcloneError:
            return 0

    # Writing.

    def upload(
        self, name: str, descriptor: int, replaces: bool = False, confirms: bool = True
    ) -> None:
        """Nobody sees half of it. rclone compares its size, and its hash if the store has one."""
        size = os.fstat(descriptor).st_size
        drafts: list[str] = []
        remote = self._remote if confirms else self._unconfirmed
        # From a file, which rclone can read again. This way it needs no name.
        source = f":local,copy_links:/proc/{os.getpid()}/fd"
        copy = partial(self._transfer, "copyfile", source, str(descriptor), remote)
        # Looking first costs a request. Not looking can make two files of one name.
        must_look = replaces and (self.features["DuplicateFiles"] or self.is_webdav)

        def directly(is_retry: bool) -> None:
            self._make_folder(posixpath.dirname(name))
            copy(name, {"NoCheckDest": not (is_retry or must_look), **_ONCE})

        def by_renaming(_: bool) -> None:
            present = self._remove_drafts(name, drafts)
            if present and present.size == size and not replaces:
                return  # Only the answer was lost. To write it again would first delete it.
            self._make_folder(posixpath.dirname(name))
            # Each attempt has a name of its own, or a broken one could arrive over a whole one.
            drafts.append(draft := f"{name}.{secrets.token_hex(4)}{UNFINISHED}")
            copy(draft, {"NoCheckDest": True, **_ONCE})
            self.before_change(name)
            settings = {"NoCheckDest": not (present or must_look)}
            self._transfer("movefile", remote, self._path(draft), remote, name, settings)

        try:
            self._changing(name, by_renaming if size and self.features["Move"] else directly)
        except HaypileError as error:
            # SFTP and some WebDAV servers say only that it failed.
            is_vague = error.reason in (Reason.CLOUD_FAILING, Reason.CLOUD_BUSY)
            if is_vague and (space := self.space()) and space.free < size + _SLACK_BYTES:
                full = replace(error.problem, reason=Reason.DESTINATION_FULL)
                raise HaypileError.of(full) from None
            raise

    def write(self, name: str, data: bytes, replaces: bool = False, confirms: bool = True) -> None:
        with open(memfd_create("upload"), "wb", buffering=0) as file:
            file.write(data)
            self.upload(name, file.fileno(), replaces, confirms)

    def delete(self, name: str) -> None:
        """Returns once it is certainly gone."""

        def attempt(is_retry: bool) -> None:
            if is_retry and name not in self._beside(name).files:
                return
            self._client.call(
                "operations/deletefile", fs=self._for_deleting, remote=self._path(name)
            )

        self._changing(name, attempt)

    def delete_all(self, names: Iterable[str]) -> None:
        """In any order. After a failure, it waits for those that are under way."""
        with ThreadPoolExecutor(_DELETIONS_AT_ONCE) as executor:
            list(executor.map(self.delete, names))

    def copy_over(self, source: str, name: str, size: int) -> None:
        """On the server, in one step. If it arrives twice or late, it brings nothing old back.

        Raises ChangedFileError if `source` no longer has that size.
        """
        # If the two differed, rclone would delete the copy.
        settings = {"NoCheckDest": True, "IgnoreSize": True, "IgnoreChecksum": True}

        def attempt(is_retry: bool) -> None:
            if is_retry and (found := self._confirmed_change(source, size)):
                raise ChangedFileError(found)
            remote = self._remote
            self._transfer("copyfile", remote, self._path(source), remote, name, settings)

        self._changing(name, attempt)

    def remove_if_empty(self) -> None:
        """Never a bucket or a share."""
        is_top = self.features["BucketBased"] and "/" not in self._prefix
        if self._prefix and not is_top:
            with contextlib.suppress(RcloneError):
                self._call("rmdir", self._prefix)

    @cached_property
    def features(self) -> dict[str, bool]:
        answer = self._retrying(lambda _: self._client.call("operations/fsinfo", fs=self._remote))
        return dict(answer["Features"])

    def _make_folder(self, folder: str) -> None:
        """One at a time: Google Drive would make two of one name."""
        with self._making_folder:
            if folder not in self._folders and self.features["CanHaveEmptyDirectories"]:
                self._call("mkdir", self._path(folder))
                self._folders.add(folder)

    def _remove_drafts(self, name: str, drafts: Sequence[str]) -> File | None:
        """After a failed attempt. Returns the file, if it is there."""
        files = self._beside(name).files if drafts else {}
        for draft in files.keys() & drafts:
            self.delete(draft)
        return files.get(name)

    def _beside(self, name: str) -> Listing:
        """A listing that has the file if it exists. A folder that is not found proves nothing."""
        listing = self.list(posixpath.dirname(name))
        return self.everything() if listing is None else listing

    def _changing(self, name: str, attempt: Callable[[bool], None]) -> None:
        def if_allowed(is_retry: bool) -> None:
            self.before_change(name)
            attempt(is_retry)

        try:
            self._retrying(if_allowed)
        except HaypileError:
            self.before_change(name)  # It may know the real cause.
            raise

    def _set_overwriting(self) -> None:
        """Some WebDAV servers answer a rename that arrives twice by deleting its target, if they
        may overwrite. rclone's versions differ in that, and fix it when they first connect."""
        header = {"Key": "Overwrite", "Value": "T" if self.overwrites else "F"}
        self._client.call("options/set", main={"Headers": [header]})

    def _transfer(
        self, method: str, source: str, path: str, remote: str, name: str, settings: object
    ) -> None:
        ends = {"srcFs": source, "srcRemote": path, "dstFs": remote, "dstRemote": self._path(name)}
        # In a group of its own, each call would leave statistics behind.
        self._client.call(f"operations/{method}", **ends, _config=settings, _group="uploads")

    def _call(self, method: str, path: str, **arguments: Any) -> Any:
        answer = self._client.call(
            f"operations/{method}", fs=self._remote, remote=path, **arguments
        )
        self._has_answered = True
        return answer

    def _path(self, name: str) -> str:
        return posixpath.join(self._prefix, name).rstrip("/")

    def _listing(self, entries: Any) -> Listing:
        skipped = len(self._prefix) + 1 if self._prefix else 0
        named = [(entry["Path"][skipped:], entry) for entry in entries]
        for name, count in Counter(name for name, _ in named).items():
            if count > 1 and name.startswith(("data", "config", "nonce", "index.")):
                raise HaypileError(Reason.CLOUD_TWINS, self.cloud.address, name)
        files = {
            name: File(entry["Size"], datetime.fromisoformat(entry["ModTime"] or "1970-01-01T00Z"))
            for name, entry in named
            if not entry["IsDir"]
        }
        folders = frozenset(name for name, entry in named if entry["IsDir"])
        with self._making_folder:
            self._folders |= {*folders, *([""] if files else [])}
        return Listing(files, folders)

    def _confirmed_change(self, name: str, size: int) -> Listing | None:
        """rclone answers "not found" for any failure to open a file, so only a listing can tell."""
        near = self.list(posixpath.dirname(name))
        if near and name in near.files and near.files[name].size == size:
            return None
        whole = self.everything()
        return None if name in whole.files and whole.files[name].size == size else whole

    def _retrying(self, attempt: Callable[[bool], T]) -> T:
        """`attempt` is told whether it is a repetition."""
        pauses, is_retry = iter(_PAUSES if self._has_answered else _PAUSES_AT_FIRST), False
        while True:
            try:
                if self.is_webdav and not self._has_answered:
                    self._set_overwriting()
                return attempt(is_retry)
            except RcloneError as error:
                problem = self._problem_of(error)
                may_pass = problem.reason in _MAY_PASS and not isinstance(error, RcloneEndedError)
                if not may_pass or (pause := next(pauses, None)) is None:
                    raise HaypileError.of(problem) from None
            time.sleep(pause)
            is_retry = True

    def _problem_of(self, error: RcloneError) -> Problem:
        problem = problem_of(str(error), self.cloud)
        if problem.reason is Reason.SERVER_UNREACHABLE and self._has_answered:
            return replace(problem, reason=Reason.CONNECTION_LOST)
        return problem
