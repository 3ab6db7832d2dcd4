"""What Haypile tells the user through the desktop's notifications."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from app.errors import Problem
from app.model.mass_change import MassChange
from app.model.plan import Destination, Plan
from app.model.status import LackedMount


class NoticeKind(StrEnum):
    FAILED = "failed"
    SOURCE_MISSING = "source-missing"
    FILES_SKIPPED = "files-skipped"
    MOUNT_LACKED = "mount-lacked"
    PRUNING_FAILED = "pruning-failed"
    DAMAGED = "damaged"
    CHECK_FAILED = "check-failed"
    MASS_CHANGE = "mass-change"
    COMMAND_FAILED = "command-failed"
    OVERDUE = "overdue"
    FILLING_UP = "filling-up"
    PLUG_IN = "plug-in"
    READY_TO_EJECT = "ready-to-eject"
    SAFE_TO_UNPLUG = "safe-to-unplug"
    EJECT_FAILED = "eject-failed"


class NoticeAction(StrEnum):
    OPEN = "default"
    """The notification protocol's name for a click on the notice itself."""
    BACK_UP = "back-up"
    ENTER_PASSWORD = "enter-password"
    SHOW_FILES = "show-files"
    FREE_SPACE = "free-space"
    EJECT = "eject"
    SHOW_CHANGES = "show-changes"
    RESTORE_FROM_BEFORE = "restore-from-before"
    THAT_WAS_ME = "that-was-me"


@dataclass(frozen=True)
class Notice:
    kind: NoticeKind
    plan: Plan
    destination: Destination
    problem: Problem | None = None
    amount: int = 0
    """The files skipped, the days without a backup, or the bytes left."""
    change: MassChange | None = None
    mount: LackedMount | None = None


@dataclass(frozen=True)
class NoticeText:
    """Plain text, never markup."""

    title: str
    body: str
    actions: tuple[tuple[NoticeAction, str], ...]


class Stage(StrEnum):
    HELD_BACK = "held-back"
    TOLD = "told"
    OVER = "over"


@dataclass(frozen=True)
class Memo:
    """What is remembered of one trouble, so that it is not told again and again."""

    topic: str
    kind: NoticeKind
    stage: Stage
    since: datetime
    """When it was last told, or else first held back."""
