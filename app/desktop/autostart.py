"""Starting in the tray at login, through an XDG autostart entry."""

import configparser
import os
import re
from pathlib import Path

import platformdirs

from app.domain.errors import HaypileError, Reason

_SECTION = "Desktop Entry"
_ESCAPED = {"\\": r"\\", "\n": r"\n", "\t": r"\t", "\r": r"\r"}
_ESCAPES = str.maketrans(_ESCAPED)
_UNESCAPED = {escaped: plain for plain, escaped in _ESCAPED.items()}


class Autostart:
    def __init__(self, program: Path):
        self._program = program
        self._entry = platformdirs.user_config_path() / "autostart" / "haypile.desktop"

    def is_enabled(self) -> bool:
        """The desktop's own settings switch an entry off without removing it."""
        entry = self._read()
        return (
            "exec" in entry
            and entry.get("hidden") != "true"
            and entry.get("x-gnome-autostart-enabled") != "false"
        )

    def set_enabled(self, enabled: bool) -> None:
        try:
            if enabled:
                self._write()
            else:
                self._entry.unlink(missing_ok=True)
        except (OSError, UnicodeEncodeError) as error:
            path = os.fsencode(self._entry)
            raise HaypileError(Reason.LOCAL_STATE_UNWRITABLE, path, detail=str(error)) from error

    def update_program_path(self) -> None:
        """Rewrites an entry whose program has moved, which would fail silently at every login."""
        written = self._read().get("tryexec", "")
        program = re.sub(r"\\.", lambda found: _UNESCAPED.get(found[0], found[0]), written)
        if program and self.is_enabled() and not os.path.exists(program):
            self.set_enabled(True)

    def _read(self) -> dict[str, str]:
        parser = configparser.ConfigParser(interpolation=None, strict=False, delimiters="=")
        try:
            parser.read(self._entry, encoding="utf-8")
            return dict(parser[_SECTION])
        except (configparser.Error, KeyError, UnicodeDecodeError):
            return {}

    def _write(self) -> None:
        # Exec is quoted as a command line first, and then escaped like any other value.
        quoted = re.sub(r'["`$\\]', r"\\\g<0>", str(self._program)).replace("%", "%%")
        # GLib looks for the first word on disk before it turns %% back into %.
        launcher = "env " if "%" in quoted else ""
        lines = [
            f"[{_SECTION}]",
            "Type=Application",
            "Name=Haypile",
            "Icon=haypile",
            f"TryExec={str(self._program).translate(_ESCAPES)}",
            f'Exec={launcher}"{quoted.translate(_ESCAPES)}" --background',
            "Terminal=false",
            "StartupNotify=false",
            "",
        ]
        content = "\n".join(lines).encode()
        self._entry.parent.mkdir(parents=True, exist_ok=True)
        unfinished = self._entry.with_suffix(".new")
        unfinished.write_bytes(content)
        unfinished.replace(self._entry)
