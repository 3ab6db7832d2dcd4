"""Where a repository lies. Callers ask a location what it can do, such as `supports_parity`."""

import os
import posixpath
from abc import ABC, abstractmethod
from dataclasses import field, replace
from enum import StrEnum
from typing import Self
from urllib.parse import quote

from app.domain.values import frozen

SUBFOLDER = b"Haypile"
"""Holds the repository, in a chosen folder that is not empty."""


class _Location(ABC):
    """What every kind answers. Each is a frozen dataclass. The defaults suit a remote one."""

    is_remote = True
    """Remote storage is reached only by the engine. Otherwise `address` is a folder's path."""
    may_use_network = True
    supports_parity = False
    """Parity needs the repository's files in a folder."""
    append_only = False
    check_budget: int | None = None
    """How many bytes its checks may download in a month. None is no limit."""

    @property
    @abstractmethod
    def address(self) -> bytes: ...

    @property
    @abstractmethod
    def name(self) -> bytes: ...

    def found_at(self, address: bytes) -> Self:
        """For a kind whose address can change by itself, as a drive's does."""
        return self

    def is_same_place(self, other: "Location") -> bool:
        return other == self


@frozen
class Folder(_Location):
    """A folder on a built-in disk or a mounted share."""

    path: bytes

    is_remote = False
    supports_parity = True

    @property
    def address(self) -> bytes:
        return self.path

    @property
    def name(self) -> bytes:
        parent, name = os.path.split(self.path)
        # Our own subfolder has the same name everywhere, so its parent's name is used.
        return (os.path.basename(parent) if name == SUBFOLDER else name) or self.path

    def found_at(self, address: bytes) -> Self:
        return replace(self, path=address)


@frozen
class DriveFolder(Folder):
    """A folder on an external drive, found by UUID. `path` is where the folder was last seen."""

    uuid: str
    label: str
    relative_path: bytes

    may_use_network = False

    @property
    def name(self) -> bytes:
        return self.label.encode() or super().name

    def path_below(self, mount_point: bytes) -> bytes:
        return os.path.normpath(os.path.join(mount_point, self.relative_path))

    def is_same_place(self, other: "Location") -> bool:
        return other.found_at(self.path) == self


@frozen
class Server(_Location):
    """A repository that is reached over SSH, with Borg at the other end."""

    host: str
    path: str
    """As in Borg's ssh:// addresses: `/absolute`, `/./relative` or `/~/below-home`."""
    user: str | None = None
    port: int | None = None
    key_file: bytes | None = None
    """None leaves the choice to ssh: its configuration and its agent."""
    remote_borg: str | None = None
    upload_limit: int | None = None
    """Bytes a second."""
    append_only: bool = False

    @property
    def url(self) -> str:
        user = f"{self.user}@" if self.user else ""
        host = f"[{self.host}]" if ":" in self.host else self.host
        port = f":{self.port}" if self.port else ""
        return f"ssh://{user}{host}{port}{self.path}"

    @property
    def address(self) -> bytes:
        return self.url.encode(errors="replace")

    @property
    def name(self) -> bytes:
        return self.host.encode()

    def is_same_place(self, other: "Location") -> bool:
        def identity(server: Server) -> tuple[object, ...]:
            return server.host.lower(), server.port or 22, server.user, server.path

        return isinstance(other, Server) and identity(other) == identity(self)

    def subfolder(self) -> Self:
        return replace(self, path=posixpath.join(self.path, SUBFOLDER.decode()))


class CloudKind(StrEnum):
    """The values are stored."""

    WEBDAV = "webdav"
    S3 = "s3"
    B2 = "b2"
    SFTP = "sftp"
    SMB = "smb"
    RCLONE = "rclone"
    """A remote in the user's own configuration of rclone."""


DEFAULT_CHECK_BUDGET = 10 * 10**9


@frozen
class Cloud(_Location):
    """Plain storage that is reached through rclone: a provider's, or a NAS's."""

    kind: CloudKind
    host: str
    """For RCLONE, the remote's name. Empty for B2."""
    path: str
    """It begins with the bucket or the share, where there is one. Only for SFTP and RCLONE can it
    begin with a slash, and it is otherwise below the account's home."""
    user: str = ""
    """For S3 and B2, the id of the key."""
    port: int | None = None
    plain_http: bool = False
    region: str = ""
    key_file: bytes | None = None
    """An SSH key, with which SFTP needs no password."""
    upload_limit: int | None = None
    """Bytes a second."""
    check_budget: int | None = DEFAULT_CHECK_BUDGET
    secret: str | None = field(default=None, repr=False, compare=False)
    """The account's password or key, while it is in use. It is never stored with the location."""

    @property
    def server(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{host}:{self.port}" if self.port else host

    @property
    def url(self) -> str:
        if self.kind is CloudKind.RCLONE:
            return f"rclone:{self.host}:{self.path}"
        path = self.path.replace("%", "%25").replace("?", "%3F").replace("#", "%23")
        user = f"{quote(self.user, safe='@')}@" if self.user and not self.has_buckets else ""
        match self.kind:
            case CloudKind.WEBDAV:
                return f"{'http' if self.plain_http else 'https'}://{user}{self.server}/{path}"
            case CloudKind.S3:
                return f"{'s3+http' if self.plain_http else 's3'}://{self.server}/{path}"
            case CloudKind.B2:
                return f"b2://{path}"
            case CloudKind.SFTP:
                return f"sftp://{user}{self.server}{'' if path[:1] == '/' else '/~/'}{path}"
        return f"smb://{user}{self.server}/{path}"

    @property
    def address(self) -> bytes:
        return self.url.encode(errors="replace")

    @property
    def name(self) -> bytes:
        return (self.path.partition("/")[0] if self.has_buckets else self.host).encode()

    @property
    def has_buckets(self) -> bool:
        return self.kind in (CloudKind.S3, CloudKind.B2)

    @property
    def needs_secret(self) -> bool:
        return self.kind is not CloudKind.RCLONE and not self.key_file

    @property
    def account(self) -> tuple[object, ...]:
        """Everything that decides who is sent the secret."""
        return self.kind.value, self.host.lower(), self.port, self.plain_http, self.user

    def is_same_place(self, other: "Location") -> bool:
        return isinstance(other, Cloud) and other.url == self.url

    def subfolder(self) -> Self:
        return replace(self, path=posixpath.join(self.path, SUBFOLDER.decode()))


Remote = Server | Cloud
"""The union of the kinds that only the engine reaches. Each also has `subfolder`."""

Location = Folder | DriveFolder | Remote

Address = bytes | Remote
"""What the user entered. Inspecting a path tells whether it is a Folder or a DriveFolder."""


def as_user_input(location: Location) -> Address:
    return location.path if isinstance(location, Folder) else location


@frozen
class Space:
    free: int
    total: int


@frozen
class Inspection:
    """What is found at an address, before it becomes a destination."""

    location: Location
    """Where the repository is or would be: at the address, or in a subfolder of it."""
    repository_id: str | None = None
    """Set if a repository exists there already."""
    encrypted: bool = False
    space: Space | None = None
    """None for a server, and for a cloud that does not tell."""
    shares_disk_with_sources: bool = False
    writer: str = ""
    """The id of the one computer that backs up to a cloud repository."""

    @property
    def address(self) -> bytes:
        return self.location.address


@frozen
class Drive:
    """One file system of an external drive that is plugged in."""

    uuid: str
    label: str
    """The file system's label, else the drive's make and model, else the UUID."""
    size: int
    file_system: str
    mount_point: bytes | None = None
    space: Space | None = None
    """Known only while it is mounted."""
