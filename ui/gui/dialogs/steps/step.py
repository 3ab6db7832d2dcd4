"""What the steps of set-up share."""

from enum import Enum, auto

from PySide6.QtCore import Signal

from app.domain.location import Address, Inspection
from ui.gui.theme import Tone
from ui.gui.widgets.banner import Banners, Message
from ui.gui.widgets.layout import Scrolling
from ui.text.translate import _


class Step(Scrolling):
    changed = Signal()
    """Its heading, its verb or whether it is ready may differ."""
    submitted = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.banners = Banners()
        self.heading = ""
        self.verb = ""
        self.ready = False
        self.is_behind = False
        """The user has gone on to a later step."""


class Aim(Enum):
    """What a place is chosen for."""

    NEW_PLAN = auto()
    ADD = auto()
    RESTORE = auto()
    MOVE = auto()

    @property
    def finds_backups(self) -> bool:
        return self in (Aim.RESTORE, Aim.MOVE)


class PlaceStep(Step):
    """It finds a `location`, and for new backups also what is there: the `place`."""

    back_up_anyway = Signal()

    def __init__(self, aim: Aim) -> None:
        super().__init__()
        self.aim = aim
        self.location: Address | None = None
        self.place: Inspection | None = None

    @property
    def holds_backups(self) -> bool:
        return self.aim.finds_backups or bool(self.place and self.place.repository_id)

    def look_then_submit(self) -> None:
        """For a step that is ready without a location: only the user's word mounts or connects."""
        raise NotImplementedError

    def _verb(self) -> str:
        if self.aim is Aim.NEW_PLAN:
            return _("Restore") if self.holds_backups else _("Continue")
        return {Aim.ADD: _("Add and back up"), Aim.MOVE: _("Save")}.get(self.aim, _("Continue"))

    def _about_backups_here(self) -> list[Message]:
        if self.aim.finds_backups or not self.holds_backups:
            return []
        if self.aim is Aim.ADD:
            text = _("There are already backups here. They stay, and the new ones join them.")
            return [Message(text, Tone.ACCENT)]
        text = _("There are already backups here. You can restore from them.")
        return [Message(text, Tone.ACCENT, [(_("Back up here too"), self.back_up_anyway.emit)])]
