"""A repository that is reached over SSH, and how to reach it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Server:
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
    def address(self) -> str:
        user = f"{self.user}@" if self.user else ""
        host = f"[{self.host}]" if ":" in self.host else self.host
        port = f":{self.port}" if self.port else ""
        return f"ssh://{user}{host}{port}{self.path}"


Location = bytes | Server
"""Where a user points: a folder or a server."""
