"""A widget for each of a plan's destinations, kept for as long as the plan has it."""

from collections.abc import Callable
from typing import Generic, TypeVar

from PySide6.QtWidgets import QWidget

from app.domain.status import PlanStatus
from ui.gui.pages.destinations.card import DestinationCard
from ui.gui.pages.destinations.header import DestinationHeader
from ui.gui.widgets.layout import GAP, add_to, clear, column

W = TypeVar("W", DestinationCard, DestinationHeader)


class DestinationRows(QWidget, Generic[W]):
    def __init__(self, make: Callable[[], W]) -> None:
        super().__init__()
        self._make: Callable[[], W] = make
        self._column = column(spacing=GAP)
        self.rows: dict[tuple[str, str], W] = {}
        self.setLayout(self._column)

    def set_status(self, status: PlanStatus) -> None:
        keys = [(status.plan.id, each.destination.repository_id) for each in status.destinations]
        if keys != list(self.rows):
            clear(self._column)
            self.rows = {key: self._make() for key in keys}
            add_to(self._column, *self.rows.values())
        for one, each in zip(self.rows.values(), status.destinations, strict=True):
            one.set_status(status.plan, each)
