"""Shows commands that were not typed on this computer, and asks whether they may run."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtWidgets import QWidget

from app.domain.commands import Script
from app.domain.plan import Plan
from ui.gui.bridge import Bridge
from ui.gui.dialogs.hook_editor import CommandsDialog
from ui.gui.widgets.buttons import Action
from ui.gui.widgets.dialog import Dialog
from ui.gui.widgets.fields import text_view
from ui.text import commands as words
from ui.text import formats
from ui.text.translate import _

_LINES_IN_VIEW = 12


def review_commands(
    parent: QWidget, bridge: Bridge, plan_id: str, then: Action = lambda: None
) -> None:
    """Calls `then` once every command is approved, which may be at once."""
    service = bridge.service

    def read() -> tuple[Plan, Sequence[Script]]:
        plan = service.plans.get(plan_id)
        return plan, service.approvals.unapproved(plan)

    def ask(found: tuple[Plan, Sequence[Script]]) -> None:
        if found[1]:
            ApprovalDialog(parent, bridge, *found, then).open()
        else:
            then()

    bridge.save(parent, read, ask)


class ApprovalDialog(Dialog):
    def __init__(
        self, parent: QWidget, bridge: Bridge, plan: Plan, scripts: Sequence[Script], then: Action
    ) -> None:
        title = _("Let “{plan}” run these commands?").format(plan=formats.text(plan.name))
        text = _(
            "They came from a backup or a settings file. They can do anything that you can, "
            "so approve only what you understand."
        )
        super().__init__(parent, title, text, width=560)
        listing = "\n\n".join("\n".join(words.listing(script)) for script in scripts)
        self.listing = text_view(_("Commands"), listing, monospace=True)
        self.listing.setFixedHeight(self.listing.fontMetrics().lineSpacing() * _LINES_IN_VIEW)
        self.body.addWidget(self.listing)

        def edit() -> None:
            editor = CommandsDialog(parent, bridge, plan)
            editor.accepted.connect(partial(review_commands, parent, bridge, plan.id, then))
            editor.open()

        def approve() -> None:
            work = partial(bridge.service.approvals.approve, plan.id, scripts)
            bridge.save(parent, work, lambda _none: then())

        not_now = self.add_button(_("Not now"), self.reject)
        self.add_answer(_("Edit or remove…"), edit)
        self.add_answer(_("Approve"), approve)
        not_now.setFocus()
