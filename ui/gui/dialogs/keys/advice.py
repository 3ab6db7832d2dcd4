"""What the overview says about passwords that are pending, and keys that have no good copy."""

from collections.abc import Iterator
from functools import partial

from PySide6.QtWidgets import QWidget

from app.domain.destination import PasswordStorage
from app.domain.status import PlanStatus
from ui.gui.bridge import Bridge
from ui.gui.dialogs.keys.menu import change_password, export_key
from ui.gui.theme import Tone
from ui.gui.widgets.banner import Message
from ui.text import keys
from ui.text.translate import _


def key_messages(parent: QWidget, bridge: Bridge, status: PlanStatus) -> Iterator[Message]:
    plan = status.plan
    for each in status.destinations:
        destination = each.destination
        if each.key.pending is PasswordStorage.NOWHERE:
            again = (_("Change password…"), partial(change_password, parent, bridge, plan))
            yield Message(keys.pending(destination.name, False), Tone.WARNING, [again])
        elif each.key.pending:
            yield Message(keys.pending(destination.name, True), Tone.ACCENT)
        elif text := keys.lacking_copy(each):
            export = partial(export_key, parent, bridge, plan, destination.repository_id)
            yield Message(text, Tone.WARNING, [(_("Recovery sheet…"), export)])
