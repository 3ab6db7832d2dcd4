"""Colours by role, all derived from the system's palette so that any theme works."""

from enum import Enum, auto
from functools import lru_cache

from PySide6.QtGui import QColor, QGuiApplication, QPalette


class Tone(Enum):
    TEXT = auto()
    MUTED = auto()
    FAINT = auto()
    ACCENT = auto()
    """For links, icons and outlines."""
    ACCENT_FILL = auto()
    ON_ACCENT = auto()
    GOOD = auto()
    WARNING = auto()
    BAD = auto()
    BAD_FILL = auto()
    WINDOW = auto()
    SIDEBAR = auto()
    CARD = auto()
    BORDER = auto()
    CONTROL_BORDER = auto()
    HOVER = auto()
    SELECTED = auto()


_READABLE_CONTRAST = 4.5
_WHITE = QColor("white")
_SIGNALS = {Tone.GOOD: "#2e9e5b", Tone.WARNING: "#d98a0b", Tone.BAD: "#e0443e"}
_BLUE = "#2f74e0"
_TEXT_SHARE_ON_CARD = {Tone.FAINT: 0.42, Tone.BORDER: 0.13, Tone.CONTROL_BORDER: 0.25}


def colour(tone: Tone) -> QColor:
    """Do not cache the result: the palette can change while Haypile runs."""
    return QColor(_colour_in(QGuiApplication.palette().cacheKey(), tone))


@lru_cache(maxsize=64)
def _colour_in(_palette_key: int, tone: Tone) -> QColor:
    """Lists ask for every cell, and finding a readable colour takes many steps."""
    palette = QGuiApplication.palette()
    text, card, window, accent = (
        palette.color(QPalette.ColorGroup.Active, role)
        for role in (
            QPalette.ColorRole.Text,
            QPalette.ColorRole.Base,
            QPalette.ColorRole.Window,
            QPalette.ColorRole.Highlight,
        )
    )
    if tone in _SIGNALS:
        return _readable(QColor(_SIGNALS[tone]), on=card, towards=text)
    if tone in _TEXT_SHARE_ON_CARD:
        return mix(card, text, _TEXT_SHARE_ON_CARD[tone])
    match tone:
        case Tone.MUTED:
            return _readable(mix(card, text, 0.58), on=window, towards=text)
        case Tone.ACCENT:
            return _readable(accent, on=window, towards=text)
        case Tone.ACCENT_FILL:
            return _readable(accent, on=_WHITE, towards=QColor("black"))
        case Tone.BAD_FILL:
            return _readable(QColor(_SIGNALS[Tone.BAD]), on=_WHITE, towards=QColor("black"))
        case Tone.WINDOW:
            return mix(window, card, 0.45)
        case Tone.HOVER:
            return mix(card, text, 0.05)
        case Tone.SELECTED:
            return mix(card, accent, 0.2)
    return {Tone.TEXT: text, Tone.CARD: card, Tone.SIDEBAR: window, Tone.ON_ACCENT: _WHITE}[tone]


def badge_colour(tone: Tone) -> QColor:
    """For the tray, whose background does not follow the palette."""
    return QColor(_SIGNALS.get(tone, _BLUE))


def mix(base: QColor, other: QColor, share: float) -> QColor:
    return QColor.fromRgbF(
        base.redF() + (other.redF() - base.redF()) * share,
        base.greenF() + (other.greenF() - base.greenF()) * share,
        base.blueF() + (other.blueF() - base.blueF()) * share,
    )


def contrast(one: QColor, other: QColor) -> float:
    """The ratio that WCAG defines, from 1 to 21."""
    darker, lighter = sorted((_luminance(one), _luminance(other)))
    return (lighter + 0.05) / (darker + 0.05)


def _readable(wanted: QColor, on: QColor, towards: QColor) -> QColor:
    steps = (mix(wanted, towards, step / 20) for step in range(20))
    return next((step for step in steps if contrast(step, on) >= _READABLE_CONTRAST), towards)


def _luminance(of: QColor) -> float:
    red, green, blue = (
        part / 12.92 if part <= 0.04045 else ((part + 0.055) / 1.055) ** 2.4
        for part in (of.redF(), of.greenF(), of.blueF())
    )
    return float(0.2126 * red + 0.7152 * green + 0.0722 * blue)
