"""The sidebar's buttons for the plan in view and for the others, each with its status."""

from datetime import datetime

from PySide6.QtCore import QSize
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtWidgets import QLayout

from app.domain.plan import Plan
from app.domain.status import PlanStatus
from ui.gui.theme import Tone
from ui.gui.widgets.buttons import Action, Button
from ui.gui.widgets.health import health_icon
from ui.gui.widgets.labels import SMALL, ElidedLabel, IconLabel
from ui.gui.widgets.layout import column, row
from ui.gui.widgets.progress import Meter
from ui.text import formats
from ui.text.status import short
from ui.text.translate import _


class _StatusButton(Button):
    def __init__(self, action: Action | None, variant: str) -> None:
        super().__init__("", action, variant)
        self._health = IconLabel("clock", Tone.FAINT)
        self.name = ElidedLabel(bold=True)
        self._status = ElidedLabel(tone=Tone.MUTED, scale=SMALL)
        self._meter = Meter(_("Progress"))
        self._meter.setProperty("variant", "thin")
        self._meter.hide()
        self._words = column(self.name, self._status, self._meter, spacing=0)
        self._row = row(self._health, self._words, grow=self._words)
        self._row.setSizeConstraint(QLayout.SizeConstraint.SetNoConstraint)
        self.setLayout(self._row)

    def show_plan(
        self, plan: Plan, status: PlanStatus | None, fraction: float | None, now: datetime
    ) -> None:
        self._health.set_icon(*health_icon(status))
        self.name.setText(formats.text(plan.name))
        self._status.setText(short(status, now) if status else "")
        self._meter.setVisible(fraction is not None)
        self._meter.set_fraction(fraction)
        self.setAccessibleDescription(f"{self.name.text()}, {self._status.text()}")

    def sizeHint(self) -> QSize:
        """With room for the meter, so that nothing below moves when it shows."""
        return QSize(0, 2 * self.fontMetrics().height() + 2 * self._row.contentsMargins().top() + 4)

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()


class PlanButton(_StatusButton):
    """Opens the plan's menu, with either mouse button."""

    def __init__(self) -> None:
        super().__init__(None, "choice")
        self.setAccessibleName(_("Plan"))
        self._row.addWidget(IconLabel("chevrons-up-down", Tone.MUTED, 14))
        self._row.setContentsMargins(9, 7, 8, 7)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        self.menu().popup(event.globalPos())


class OtherPlanButton(_StatusButton):
    def __init__(self, action: Action) -> None:
        super().__init__(action, "flat")
        self._row.setContentsMargins(9, 3, 8, 3)

    def show_plan(
        self, plan: Plan, status: PlanStatus | None, fraction: float | None, now: datetime
    ) -> None:
        super().show_plan(plan, status, fraction, now)
        self.setAccessibleName(_("Switch to “{plan}”").format(plan=self.name.text()))
