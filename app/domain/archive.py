"""How a plan's archives are named, and what their comments say."""

import json
import re
import secrets
from dataclasses import field
from datetime import UTC, datetime
from typing import Any

from app.domain import codec
from app.domain.backup import Backup, Root
from app.domain.coverage import Coverage, Omissions
from app.domain.mass_change import MassChange
from app.domain.origin import Origin
from app.domain.paths import at_most
from app.domain.plan import Preset, Settings
from app.domain.run import FileNote, NoteKind
from app.domain.values import frozen

COMMENT_VERSIONS = (1, 2)
MAX_GAPS = 1000
FOREIGN_SERIES = "foreign"

_OURS = re.compile(r"([0-9a-f]{12})-\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z")
_CHECKPOINT = re.compile(r"\.checkpoint(\.\d+)?\Z")


def new_plan_id() -> str:
    return secrets.token_hex(6)


def archive_name(plan_id: str, time: datetime) -> str:
    return f"{plan_id}-{time.astimezone(UTC):%Y-%m-%dT%H:%M:%S.%f}Z"


def is_checkpoint(name: str) -> bool:
    return _CHECKPOINT.search(name) is not None


def series_of(name: str) -> str:
    """The id of the plan that wrote an archive or checkpoint, or FOREIGN_SERIES."""
    ours = _OURS.fullmatch(_CHECKPOINT.sub("", name))
    return ours[1] if ours else FOREIGN_SERIES


@frozen
class Comment:
    """Its field names are stored. `Backup` explains those that the two share."""

    settings: Settings
    roots: tuple[Root, ...]
    complete: bool
    gaps: tuple[bytes, ...] = ()
    added: int | None = None
    pinned: tuple[str, ...] = ()
    origin: Origin = field(default_factory=Origin)
    order: int = 0
    mounts: tuple[bytes, ...] = ()
    absent: tuple[bytes, ...] = ()
    inconsistent: tuple[bytes, ...] = ()
    unsettled: tuple[bytes, ...] = ()
    warning: MassChange | None = None
    """A mass-change warning that the user had not answered yet."""
    left_out: Omissions | None = None

    @classmethod
    def of_run(
        cls, settings: Settings, roots: tuple[Root, ...], notes: list[FileNote], **more: Any
    ) -> "Comment":
        def noted(kind: NoteKind) -> tuple[bytes, ...]:
            return tuple(note.path for note in notes if note.kind is kind)[:MAX_GAPS]

        return cls(
            settings,
            roots + tuple(Root(each.path, each.path) for each in settings.commands.outputs),
            complete=not noted(NoteKind.SOURCE_MISSING),
            gaps=at_most(MAX_GAPS, (note.path for note in notes if note.kind.is_shortfall)),
            absent=noted(NoteKind.MOUNT_ABSENT),
            inconsistent=noted(NoteKind.INCONSISTENT),
            unsettled=noted(NoteKind.CHANGED_WHILE_READ),
            **more,
        )

    def describe(self, archive_id: str, name: str, time: datetime, files: int, size: int) -> Backup:
        return Backup(
            archive_id,
            name,
            time,
            files,
            size,
            self.added,
            self.roots,
            self.gaps,
            self.complete,
            computer=self.origin.computer,
            home=self.origin.real_home,
            order=self.order if 0 < self.order < 2**63 else 0,
            mounts=self.mounts,
            absent=self.absent,
            inconsistent=self.inconsistent,
            unsettled=self.unsettled,
            coverage=self._coverage(),
        )

    def _coverage(self) -> bytes:
        selection = self.settings.selection
        if self.left_out is None or not {r.source for r in self.roots} >= set(selection.tops):
            return b""
        return Coverage(selection, self.origin.home, self.left_out).pack()

    def to_text(self) -> str:
        return json.dumps({"haypile": _version_for(self.settings), **codec.encode(self)})

    @classmethod
    def from_text(cls, text: str) -> "Comment | None":
        """Returns None unless Haypile wrote the comment."""
        try:
            data = json.loads(text)
            return codec.decode(data, cls) if data["haypile"] in COMMENT_VERSIONS else None
        except (*codec.DECODING_ERRORS, RecursionError):
            return None


def _version_for(settings: Settings) -> int:
    """The lowest that will do. A reader of version 1 skips the fields that it does not know."""
    selection = settings.selection
    is_newer = selection.wildcards or selection.borg_rules or settings.uncovered
    has_snapshots = Preset.SNAPSHOTS in selection.presets
    return 2 if is_newer or has_snapshots or settings.retention.yearly else 1
