"""Haypile's icon with a badge for the state of the backups."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QIcon, QPainter, QPixmap

from app.domain.status import Health, PlanStatus
from ui.gui.colours import badge_colour
from ui.gui.theme import Tone, icon
from ui.gui.widgets.health import health_icon

_BADGE_SHARE = 0.56


class Badge(NamedTuple):
    health: Health
    tone: Tone

    @classmethod
    def of(cls, status: PlanStatus) -> "Badge":
        """In the colour that the window gives the same status."""
        return cls(status.health, health_icon(status)[1])


def tray_icon(badge: Badge) -> QIcon:
    return _sized(partial(_paint_logo, badge))


def badge_icon(badge: Badge) -> QIcon:
    return _sized(partial(_paint_badge, badge))


def _sized(paint: Callable[[QPainter, QRect], None]) -> QIcon:
    """StatusNotifier sends pixels, in the sizes that the icon holds."""
    sized = QIcon()
    for side in (16, 22, 24, 32, 48, 64):
        pixmap = QPixmap(side, side)
        pixmap.fill(Qt.GlobalColor.transparent)
        with QPainter(pixmap) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            paint(painter, pixmap.rect())
        sized.addPixmap(pixmap)
    return sized


def _paint_logo(badge: Badge, painter: QPainter, area: QRect) -> None:
    icon("haypile").paint(painter, area)
    side, gap = round(area.width() * _BADGE_SHARE), max(area.width() // 20, 1)
    corner = QRect(area.width() - side, area.height() - side, side, side)
    # A gap keeps an amber badge apart from the hay.
    painter.setBrush(Qt.GlobalColor.black)
    painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_Clear)
    painter.drawEllipse(corner.adjusted(-gap, -gap, gap, gap))
    painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_SourceOver)
    _paint_badge(badge, painter, corner)


def _paint_badge(badge: Badge, painter: QPainter, area: QRect) -> None:
    painter.setBrush(badge_colour(badge.tone))
    painter.drawEllipse(area)
    icon(f"badge-{badge.health}").paint(painter, area)
