"""Asks whether backups are to go on at a destination that has gone back to an earlier state."""

from functools import partial

from PySide6.QtWidgets import QCheckBox, QWidget

from app.domain.older_copy import OlderCopy
from app.domain.plan import Plan
from ui.gui.bridge import Bridge
from ui.gui.widgets.buttons import Action
from ui.gui.widgets.dialog import Dialog
from ui.gui.widgets.labels import Label, hint
from ui.text import formats, older_copy
from ui.text.translate import _


def offer_older_copy(
    parent: QWidget, bridge: Bridge, plan: Plan, repository_id: str, done: Action
) -> None:
    def show(copy: OlderCopy | None) -> None:
        if copy:
            OlderCopyDialog(parent, bridge, plan, repository_id, copy, done).open()
        else:
            done()

    bridge.watch(parent, bridge.service.older_copies.examine(plan, repository_id), show)


class OlderCopyDialog(Dialog):
    def __init__(
        self,
        parent: QWidget,
        bridge: Bridge,
        plan: Plan,
        repository_id: str,
        copy: OlderCopy,
        done: Action,
    ) -> None:
        name = formats.name(plan.at(repository_id).name)
        title = _("Continue with the older copy on “{destination}”?").format(destination=name)
        text = "\n".join(older_copy.explanation(copy, bridge.service.now()))
        super().__init__(parent, title, text, width=480)
        self._erase = QCheckBox(_("Erase that again"))
        if copy.erased:
            self.body.addWidget(Label("\n".join(older_copy.erased(copy)), wrap=True))
            self.body.addWidget(self._erase)
            self._erase.setChecked(True)
        self.body.addWidget(hint(older_copy.caution()))
        copies = bridge.service.older_copies

        def accept(erases: bool) -> None:
            copies.accept(plan, repository_id).wait()
            if erases:
                copies.erase_again(plan, repository_id, copy.erased)

        def answer() -> None:
            bridge.call(parent, partial(accept, self._erase.isChecked()), lambda _none: done())

        self.add_button(_("Cancel"), self.reject).setFocus()
        self.add_answer(_("Accept this copy"), answer, primary=True)
