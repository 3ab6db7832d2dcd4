"""The end of set-up: offers the recovery sheet while the first backup runs."""

from app.domain.plan import Plan
from app.domain.status import PlanStatus
from ui.gui.bridge import Bridge
from ui.gui.dialogs.fixes import export_key
from ui.gui.theme import Tone
from ui.gui.widgets.buttons import button
from ui.gui.widgets.labels import IconLabel, heading, hint
from ui.gui.widgets.layout import Card, column, row
from ui.text.translate import _


class SheetOffer(Card):
    def __init__(self, bridge: Bridge) -> None:
        super().__init__()
        self.setProperty("variant", "banner")
        self._bridge = bridge
        self._plan: Plan
        why = _("With your password, it gets your files back if this computer is lost.")
        words = column(heading(_("Last step: your recovery sheet")), hint(why), spacing=2)
        later, save = button(_("Later"), self.hide), button(_("Save or print…"), self._export)
        picture = IconLabel("file-text", Tone.ACCENT, 24)
        self.body.addLayout(row(picture, words, row(later, save), spacing=12, grow=words))
        self.hide()

    def offer(self, plan: Plan) -> None:
        """Set-up has insisted already for an append-only server."""
        self._plan, destination = plan, plan.destinations[0]
        self.setVisible(destination.encrypted and not destination.location.append_only)

    def set_status(self, status: PlanStatus) -> None:
        self._plan = status.plan
        if status.destinations[0].key.exported:
            self.hide()

    def _export(self) -> None:
        export_key(self, self._bridge, self._plan, self._plan.destinations[0].repository_id)
