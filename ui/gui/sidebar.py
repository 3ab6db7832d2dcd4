"""The sidebar: the plans with their statuses, above the application's own actions."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from PySide6.QtCore import QRect, QSignalBlocker, QSize, Qt, Signal
from PySide6.QtGui import QFont, QFontMetrics, QPainter
from PySide6.QtWidgets import (
    QFrame,
    QListWidget,
    QListWidgetItem,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
)

from app.domain.plan import Plan
from app.domain.status import PlanStatus
from ui.gui.colours import mix
from ui.gui.theme import Tone, colour, icon
from ui.gui.widgets.buttons import Action, Button
from ui.gui.widgets.health import health_icon
from ui.gui.widgets.labels import SMALL, plain_tooltip
from ui.gui.widgets.layout import column
from ui.gui.widgets.table import Index
from ui.text import formats
from ui.text.status import short
from ui.text.translate import _

_PLAN_ID = Qt.ItemDataRole.UserRole
_STATUS = Qt.ItemDataRole.AccessibleDescriptionRole


class Sidebar(QFrame):
    chosen = Signal(str)

    def __init__(
        self, new_plan: Action, preferences: Action, about: Action, quit_haypile: Action
    ) -> None:
        super().__init__()
        self.setProperty("variant", "sidebar")
        self.setFixedWidth(max(200, self.fontMetrics().horizontalAdvance("0") * 24))
        self.plans = QListWidget()
        self.plans.setAccessibleName(_("Plans"))
        self.plans.setItemDelegate(_PlanDelegate(self.plans))
        self.plans.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.plans.currentItemChanged.connect(self._choose)
        layout = column(self.plans, spacing=0)
        for icon_name, text, action in (
            ("plus", _("New plan"), new_plan),
            ("settings", _("Preferences"), preferences),
            ("info", _("About"), about),
            ("power", _("Quit"), quit_haypile),
        ):
            # Qt has no setting for the gap between icon and text, hence the space.
            entry = Button(f" {text}", action, "flat")
            entry.setIcon(icon(icon_name))
            layout.addWidget(entry)
        layout.setContentsMargins(8, 10, 8, 10)
        self.setLayout(layout)

    def show_plans(
        self, plans: Sequence[Plan], statuses: Mapping[str, PlanStatus], current: str, now: datetime
    ) -> None:
        with QSignalBlocker(self.plans):
            while self.plans.count() > len(plans):
                self.plans.takeItem(len(plans))
            for number, plan in enumerate(plans):
                item = self.plans.item(number) or QListWidgetItem(self.plans)
                status = statuses.get(plan.id)
                words = short(status, now) if status else ""
                item.setText(formats.text(plan.name))
                item.setIcon(icon(*health_icon(status)))
                item.setData(_PLAN_ID, plan.id)
                item.setData(_STATUS, words)
                item.setToolTip(plain_tooltip(f"{plan.name}\n{words}"))
                if plan.id == current and self.plans.currentRow() != number:
                    self.plans.setCurrentRow(number)

    def _choose(self, item: QListWidgetItem | None) -> None:
        if item:
            self.chosen.emit(item.data(_PLAN_ID))


class _PlanDelegate(QStyledItemDelegate):
    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(0, option.fontMetrics.height() * 2 + 20)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        area = option.rect.adjusted(1, 1, -1, -3)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if option.state & QStyle.StateFlag.State_Selected:
            by_keyboard = (
                QStyle.StateFlag.State_HasFocus | QStyle.StateFlag.State_KeyboardFocusChange
            )
            fill = mix(colour(Tone.SIDEBAR), colour(Tone.TEXT), 0.08)
            painter.setPen(colour(Tone.ACCENT) if by_keyboard in option.state else fill)
            painter.setBrush(fill)
            painter.drawRoundedRect(area, 6, 6)
        picture = QRect(area.left() + 8, area.center().y() - 8, 18, 18)
        index.data(Qt.ItemDataRole.DecorationRole).paint(painter, picture)
        name_font, status_font = QFont(option.font), QFont(option.font)
        name_font.setBold(True)
        status_font.setPointSizeF(option.font.pointSizeF() * SMALL)
        line = QRect(
            area.left() + 34, area.top() + 8, area.width() - 38, option.fontMetrics.height()
        )
        for text, font, tone in (
            (index.data(), name_font, Tone.TEXT),
            (index.data(_STATUS) or "", status_font, Tone.MUTED),
        ):
            painter.setFont(font)
            painter.setPen(colour(tone))
            shown = QFontMetrics(font).elidedText(text, Qt.TextElideMode.ElideRight, line.width())
            painter.drawText(line, Qt.AlignmentFlag.AlignVCenter, shown)
            line.translate(0, line.height())
        painter.restore()
