"""News from the desktop."""

from dataclasses import dataclass

from app.events import Event


@dataclass(frozen=True)
class DrivesChanged(Event):
    """A drive was plugged in, unplugged, mounted or unmounted."""

    came_or_went: bool = True
    """False after mere mounting or unmounting, which must not be answered by mounting again."""


@dataclass(frozen=True)
class TrayHostChanged(Event):
    """The desktop's tray may have started or ended."""

    status_notifier: bool
