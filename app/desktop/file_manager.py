"""Showing files and folders in the user's own programs."""

import os
import subprocess
import threading
from urllib.parse import quote_from_bytes

from app.domain.errors import HaypileError, Reason
from app.domain.paths import parents

_SECONDS_TO_FAIL = 1.5
_SECONDS_TO_START = 10


class FileManager:
    def open(self, path: bytes) -> None:
        """Open a folder in the file manager, or a file in its program."""
        environment = {k: v for k, v in os.environ.items() if not k.startswith("BORG_")}
        try:
            opener = subprocess.Popen(
                [b"xdg-open", path],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                env=environment,
                start_new_session=True,
            )
        except OSError as error:
            raise HaypileError(Reason.OPEN_FAILED, path, "xdg-utils", str(error)) from None
        try:
            if code := opener.wait(_SECONDS_TO_FAIL):
                raise HaypileError(Reason.OPEN_FAILED, path, detail=f"xdg-open: exit {code}")
        except subprocess.TimeoutExpired:
            # On some desktops xdg-open lives as long as the program that it started.
            threading.Thread(target=opener.wait, daemon=True).start()

    def show_or_nearest(self, path: bytes) -> None:
        """If the path is gone, opens the nearest folder above it that is still there."""
        if os.path.lexists(path):
            self.show(path)
        else:
            self.open(next(filter(os.path.isdir, parents(path))))

    def show(self, path: bytes) -> None:
        """Open the path's folder, with the path selected where the file manager can."""
        from jeepney import DBusAddress

        from app.desktop.bus import Bus, BusError

        name, uris = "org.freedesktop.FileManager1", [f"file://{quote_from_bytes(path)}"]
        manager = DBusAddress("/org/freedesktop/FileManager1", name, name)
        try:
            with Bus("SESSION") as bus:
                bus.call(manager, "ShowItems", "ass", (uris, ""), _SECONDS_TO_START)
        except BusError:
            self.open(os.path.dirname(path))
