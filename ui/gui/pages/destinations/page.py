"""The Destinations page: a card for each, and the way to add one."""

from PySide6.QtGui import QShowEvent

from app.domain.events import Event, JobChanged
from app.domain.plan import Plan, Role
from app.domain.status import PlanStatus
from ui.gui.bridge import Bridge
from ui.gui.pages.destinations.card import DestinationCard
from ui.gui.pages.destinations.header import ICON_SIDE
from ui.gui.pages.destinations.menu import add_destination
from ui.gui.pages.destinations.rows import DestinationRows
from ui.gui.theme import Tone
from ui.gui.widgets.buttons import Action, primary_button
from ui.gui.widgets.labels import IconLabel, heading, hint, title
from ui.gui.widgets.layout import (
    GAP,
    STRETCH,
    Card,
    ScrollingColumn,
    add_to,
    column,
    row,
    tab_as_laid_out,
)
from ui.text.translate import _


class DestinationsPage(ScrollingColumn):
    def __init__(self, bridge: Bridge, show_overview: Action) -> None:
        super().__init__()
        self._bridge = bridge
        self._status: PlanStatus | None = None
        self._add = primary_button(_("Add destination"), self._add_one)
        self._cards = DestinationRows(lambda: DestinationCard(bridge, self, show_overview))
        self._advice = _room_for_another()
        name = title(_("Destinations"))
        add_to(self.body, row(name, self._add, grow=name), self._cards, self._advice, STRETCH)
        self._show()
        bridge.service_event.connect(self._on_event)

    def set_plan(self, plan: Plan) -> None:
        if self._status and self._status.plan.id != plan.id:
            self._status = None
            self._show()

    def set_status(self, status: PlanStatus) -> None:
        self._status = status
        if self.isVisible():
            self._show()

    def show_progress(self) -> None:
        for card in self._cards.rows.values():
            card.show_progress()

    def showEvent(self, event: QShowEvent) -> None:
        self._show()

    def _on_event(self, event: Event) -> None:
        """Progress is redrawn on a timer, but Pause and Stop must show at once."""
        if isinstance(event, JobChanged) and (event.activity.paused or event.activity.stopping):
            self.show_progress()

    def _show(self) -> None:
        status = self._status
        is_active = status is not None and status.plan.role is Role.ACTIVE
        self._cards.setVisible(status is not None)
        self._add.setVisible(is_active)
        self._advice.setVisible(is_active and status is not None and len(status.destinations) == 1)
        if status:
            self._cards.set_status(status)
            tab_as_laid_out(self.body)

    def _add_one(self) -> None:
        if self._status:
            add_destination(self, self._bridge, self._status)


def _room_for_another() -> Card:
    card = Card()
    card.setProperty("variant", "vacant")
    why = _("A cloud, or a drive that you keep elsewhere, survives a fire or a theft.")
    words = column(heading(_("Two are safer than one")), hint(why), spacing=1)
    picture = IconLabel("cloud", Tone.MUTED, ICON_SIDE)
    card.body.addLayout(row(picture, words, spacing=GAP, grow=words))
    return card
