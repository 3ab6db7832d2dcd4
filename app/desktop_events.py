"""News from the desktop."""

from dataclasses import dataclass

from app.events import Event


@dataclass(frozen=True)
class DrivesChanged(Event):
    """A drive was plugged in, unplugged, mounted or unmounted."""


@dataclass(frozen=True)
class TrayHostChanged(Event):
    """The desktop's tray may have started or ended."""

    status_notifier: bool
