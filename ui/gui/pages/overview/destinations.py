"""A plan's destinations, and the way to one more."""

from app.domain.plan import Role
from app.domain.status import PlanStatus
from ui.gui.bridge import Bridge
from ui.gui.dialogs.actions import check_now
from ui.gui.pages.overview.destination_row import DestinationRow
from ui.gui.widgets.buttons import link_button
from ui.gui.widgets.labels import heading
from ui.gui.widgets.layout import GAP, STRETCH, Card, clear, column, row
from ui.text.translate import _


class DestinationsCard(Card):
    def __init__(self, bridge: Bridge) -> None:
        super().__init__()
        self.setAccessibleName(_("Destinations"))
        self._bridge = bridge
        self._status: PlanStatus
        self._list = column(spacing=GAP)
        self._rows: dict[tuple[str, str], DestinationRow] = {}
        self._add = link_button(_("Add destination"), self._add_one)
        self._check = link_button(_("Check now"), self._check_all)
        self.body.addLayout(
            row(heading(_("Destinations")), STRETCH, self._check, self._add, spacing=GAP)
        )
        self.body.addLayout(self._list)

    def set_status(self, status: PlanStatus) -> None:
        self._status = status
        keys = [(status.plan.id, each.destination.repository_id) for each in status.destinations]
        if keys != list(self._rows):
            clear(self._list)
            self._rows = {key: DestinationRow(self._bridge, self) for key in keys}
            for one in self._rows.values():
                self._list.addWidget(one)
        for one, each in zip(self._rows.values(), status.destinations, strict=True):
            one.set_status(status.plan, each)
        active = status.plan.role is Role.ACTIVE
        self._add.setVisible(active)
        self._check.setVisible(status.last_backup is not None or not active)

    def _add_one(self) -> None:
        from ui.gui.dialogs.add_destination import add_destination

        last = self._status.last_backup
        add_destination(self, self._bridge, self._status.plan, last.totals.size if last else None)

    def _check_all(self) -> None:

        check_now(self, self._bridge, self._status.plan, None)
