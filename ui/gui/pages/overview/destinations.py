"""The overview's summary of a plan's destinations, a row for each."""

from app.domain.plan import Role
from app.domain.status import PlanStatus
from ui.gui.bridge import Bridge
from ui.gui.pages.destinations.header import DestinationHeader
from ui.gui.pages.destinations.menu import add_destination
from ui.gui.pages.destinations.rows import DestinationRows
from ui.gui.widgets.buttons import link_button
from ui.gui.widgets.labels import heading
from ui.gui.widgets.layout import STRETCH, Card, add_to, row
from ui.text.status import destination_line
from ui.text.translate import _


class DestinationsCard(Card):
    def __init__(self, bridge: Bridge) -> None:
        super().__init__()
        self.setAccessibleName(_("Destinations"))
        self._status: PlanStatus
        self._rows = DestinationRows(lambda: DestinationHeader(bridge, self, destination_line))
        self._add = link_button(
            _("Add destination"), lambda: add_destination(self, bridge, self._status)
        )
        add_to(self.body, row(heading(_("Destinations")), STRETCH, self._add), self._rows)

    def set_status(self, status: PlanStatus) -> None:
        self._status = status
        self._rows.set_status(status)
        self._add.setVisible(status.plan.role is Role.ACTIVE)
