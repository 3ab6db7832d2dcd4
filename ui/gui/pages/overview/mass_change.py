"""The warning of mass change, with its three answers."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QWidget

from app.domain.mass_change import MassChange
from app.domain.status import Cause, PlanStatus
from ui.gui.bridge import Bridge
from ui.gui.theme import Tone
from ui.gui.widgets.banner import Message
from ui.gui.widgets.buttons import Action
from ui.gui.widgets.dialogs import confirm
from ui.text import mass_change as words
from ui.text.translate import _

Show = Callable[[MassChange], object]


def warning(
    page: QWidget, bridge: Bridge, status: PlanStatus, show_changes: Show, restore: Show
) -> list[Message]:
    if not (change := status.mass_change):
        return []
    text = words.explanation(change, bridge.service.now())
    if status.cause is not Cause.MASS_CHANGE:
        text = f"{words.headline(change.losses)}\n{text}"
    actions: list[tuple[str, Action]] = [
        (words.SHOW_CHANGES, partial(show_changes, change)),
        (words.RESTORE_FROM_BEFORE, partial(restore, change)),
        (words.THAT_WAS_ME, partial(offer_to_go_on, page, bridge, status.plan.id)),
    ]
    return [Message(text, Tone.WARNING, actions)]


def offer_to_go_on(page: QWidget, bridge: Bridge, plan_id: str) -> None:
    text = _(
        "The backup from before the change is then no longer pinned, and in time it is removed "
        "like any other. Restore what you still need first."
    )

    def acknowledge() -> None:
        mass_changes = bridge.service.mass_changes
        mass_changes.record_answer(plan_id, mass_changes.acknowledge(plan_id))

    title = _("Go on removing old backups?")
    confirm(page, title, text, _("Go on"), partial(bridge.save, page, acknowledge))
