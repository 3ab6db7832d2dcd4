"""The overview's messages about mass change, checks and keys."""

from collections.abc import Callable, Iterator
from functools import partial

from PySide6.QtWidgets import QWidget

from app.domain.destination import PasswordStorage
from app.domain.mass_change import MassChange
from app.domain.status import Cause, PlanStatus
from ui.gui.bridge import Bridge
from ui.gui.dialogs import actions
from ui.gui.dialogs.fixes import export_key, fixes_for
from ui.gui.theme import Tone
from ui.gui.widgets.banner import Message
from ui.gui.widgets.buttons import Action
from ui.text import checks, formats, keys
from ui.text import mass_change as words
from ui.text.problems import describe
from ui.text.translate import _

Show = Callable[[MassChange], object]


def mass_change_messages(
    page: QWidget, bridge: Bridge, status: PlanStatus, show_changes: Show, restore: Show
) -> list[Message]:
    if not (change := status.mass_change):
        return []
    text = words.explanation(change, bridge.service.now())
    if status.cause is not Cause.MASS_CHANGE:
        text = f"{words.headline(change.losses)}\n{text}"
    buttons: list[tuple[str, Action]] = [
        (words.SHOW_CHANGES, partial(show_changes, change)),
        (words.RESTORE_FROM_BEFORE, partial(restore, change)),
        (words.THAT_WAS_ME, partial(actions.confirm_mass_change, page, bridge, status.plan.id)),
    ]
    return [Message(text, Tone.WARNING, buttons)]


def check_messages(page: QWidget, bridge: Bridge, status: PlanStatus) -> Iterator[Message]:
    for each in status.destinations:
        arguments = (page, bridge, status.plan, each.destination.repository_id)
        alarm, failure = each.check_state.alarm, each.check_state.failure
        again = partial(actions.check_now, *arguments)
        if alarm:
            start_repair = (_("Repair"), partial(actions.repair, *arguments))
            buttons = [(_("Show files"), partial(actions.show_damage, *arguments))]
            buttons.append(start_repair if alarm.needs_repair else (_("Check again"), again))
            message = Message(checks.alarm_sentence(alarm), Tone.BAD, buttons)
        elif failure and each in status.failed_checks and not each.checking:
            text = _("The last check failed. {cause}").format(
                cause=describe(failure, each.destination)
            )
            message = Message(text, Tone.WARNING, fixes_for(*arguments, failure, again))
        else:
            continue
        if len(status.destinations) > 1:
            name = formats.name(each.destination.name)
            text = _("{destination}: {message}").format(destination=name, message=message.text)
            message = message._replace(text=text)
        yield message


def key_messages(parent: QWidget, bridge: Bridge, status: PlanStatus) -> Iterator[Message]:
    plan = status.plan
    for each in status.destinations:
        destination = each.destination
        if each.key.pending is PasswordStorage.NOWHERE:
            again = (_("Change password…"), partial(actions.change_password, parent, bridge, plan))
            yield Message(keys.pending(destination.name, False), Tone.WARNING, [again])
        elif each.key.pending:
            yield Message(keys.pending(destination.name, True), Tone.ACCENT)
        elif text := keys.lacking_copy(each):
            export = partial(export_key, parent, bridge, plan, destination.repository_id)
            yield Message(text, Tone.WARNING, [(_("Recovery sheet…"), export)])
