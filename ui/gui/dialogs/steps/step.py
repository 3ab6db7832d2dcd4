"""The base classes of the steps."""

from enum import Enum, auto

from PySide6.QtCore import Signal

from app.domain.location import Address, Inspection
from ui.gui.theme import Tone
from ui.gui.widgets.banner import Banners, Message
from ui.gui.widgets.layout import ScrollingColumn
from ui.text.translate import _


class Step(ScrollingColumn):
    changed = Signal()
    """Its heading, its button's text or whether it is ready may have changed."""
    submitted = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.banners = Banners()
        self.heading = ""
        self.button_text = ""
        self.ready = False
        self.is_passed = False
        """The user has gone on to a later step."""


class Goal(Enum):
    """What an address is chosen for."""

    NEW_PLAN = auto()
    ADD = auto()
    RESTORE = auto()
    MOVE = auto()

    @property
    def finds_backups(self) -> bool:
        return self in (Goal.RESTORE, Goal.MOVE)


class AddressStep(Step):
    """A step that yields an `address`, and for new backups an `inspection` of what is there."""

    back_up_anyway = Signal()

    def __init__(self, goal: Goal) -> None:
        super().__init__()
        self.goal = goal
        self.address: Address | None = None
        self.inspection: Inspection | None = None

    @property
    def holds_backups(self) -> bool:
        return self.goal.finds_backups or bool(self.inspection and self.inspection.repository_id)

    def inspect_then_submit(self) -> None:
        """Mounts the drive or connects to the server, which is never done without a click."""
        raise NotImplementedError

    def _button_text(self) -> str:
        if self.goal is Goal.NEW_PLAN:
            return _("Restore") if self.holds_backups else _("Continue")
        return {Goal.ADD: _("Add and back up"), Goal.MOVE: _("Save")}.get(self.goal, _("Continue"))

    def _about_backups_here(self) -> list[Message]:
        if self.goal.finds_backups or not self.holds_backups:
            return []
        if self.goal is Goal.ADD:
            text = _("There are already backups here. They stay, and the new ones join them.")
            return [Message(text, Tone.ACCENT)]
        text = _("There are already backups here. You can restore from them.")
        return [Message(text, Tone.ACCENT, [(_("Back up here too"), self.back_up_anyway.emit)])]
