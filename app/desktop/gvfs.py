"""Shares that the file manager opens through GIO. They are folders only while they are mounted.

Such a folder's path spells out the share's address, so nothing else needs to be stored.
"""

import contextlib
import os
import re
import socket
import subprocess
import time
from urllib.parse import quote, unquote

from app.desktop.mount_table import MountTable
from app.domain.errors import HaypileError, Reason
from app.domain.values import frozen

_PATH = re.compile(rb"(/.*?/\.?gvfs)/(smb-share|sftp):([^/]+)")
_PORTS = {"smb": 445, "sftp": 22}
_SECONDS_TO_MOUNT = 45
_SECONDS_TO_CONNECT = 3
_SECONDS_TO_APPEAR = 10


@frozen
class GioShare:
    folder: bytes
    """Where its top appears."""
    uri: str
    host: str
    port: int

    @classmethod
    def holding(cls, path: bytes) -> "GioShare | None":
        if not (match := _PATH.match(path)):
            return None
        pairs = (each.partition("=") for each in os.fsdecode(match[3]).split(","))
        fields = {name: unquote(value) for name, _, value in pairs}
        scheme = "sftp" if match[2] == b"sftp" else "smb"
        host, port = fields.get("host") or fields.get("server", ""), fields.get("port", "")
        if not re.fullmatch(r"(?!-)[\w.-]+|\[[\w:.%]+\]", host) or not re.fullmatch(
            r"\d{,5}", port
        ):
            return None
        names = (fields[name] for name in ("domain", "user") if name in fields)
        user = ";".join(quote(name, safe="", errors="replace") for name in names)
        authority = f"{user}@" * bool(user) + host + f":{port}" * bool(port)
        uri = f"{scheme}://{authority}/{quote(fields.get('share', ''), errors='replace')}"
        return cls(match[0], uri, host.strip("[]"), int(port or _PORTS[scheme]))

    def is_mounted(self) -> bool:
        """It lists the mounts, which involves no server."""
        parent, name = os.path.split(self.folder)
        try:
            return name in os.listdir(parent)
        except OSError:
            return False

    def mount(self) -> None:
        """Asks nothing: GIO uses the SSH key, or the password that the file manager saved."""
        try:
            gio = subprocess.run(
                ["gio", "mount", self.uri],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                errors="replace",
                timeout=_SECONDS_TO_MOUNT,
                start_new_session=True,
            )
            has_asked = bool(gio.stdout)
            verdict = (line for line in gio.stderr.splitlines() if line.startswith("gio: "))
            detail = "\n".join([*gio.stdout.splitlines()[:1], *verdict])
            if gio.returncode == 0:
                self._await_folder()
        except (OSError, subprocess.TimeoutExpired) as error:
            has_asked, detail = False, str(error)
        if self.is_mounted():
            return
        has_gvfs = MountTable().is_mounted(os.path.dirname(self.folder))
        if has_gvfs and not has_asked and not self._server_answers():
            raise HaypileError(Reason.DESTINATION_ABSENT, self.folder, self.uri, detail)
        raise HaypileError(Reason.SHARE_MOUNT_FAILED, self.folder, self.uri, detail)

    def _await_folder(self) -> None:
        """The folder lags behind the mount. After an earlier mount, it fails for a moment."""
        deadline = time.monotonic() + _SECONDS_TO_APPEAR
        while time.monotonic() < deadline:
            with contextlib.suppress(OSError):
                os.listdir(self.folder)
                return
            time.sleep(0.1)

    def _server_answers(self) -> bool:
        """GIO gives only a translated sentence, and being away from home is no failure."""
        with contextlib.suppress(OSError, OverflowError, UnicodeError):
            socket.create_connection((self.host, self.port), _SECONDS_TO_CONNECT).close()
            return True
        return False
