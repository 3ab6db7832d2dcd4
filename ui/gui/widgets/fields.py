"""Fields for settings. Scrolling past them or typing half a number changes nothing."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QEvent, QObject, Qt, QTime
from PySide6.QtGui import QFont, QFontDatabase
from PySide6.QtWidgets import (
    QAbstractSpinBox,
    QComboBox,
    QLineEdit,
    QPlainTextEdit,
    QSpinBox,
    QTimeEdit,
    QWidget,
)

from ui.text import formats
from ui.text.translate import ngettext

Unit = Callable[[int], str]
"""Writes a number with its unit. The number itself may be left as `{count}`."""


class _WheelGuard(QObject):
    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() is not QEvent.Type.Wheel:
            return False
        event.ignore()  # So that the page scrolls instead.
        return True


class _NumberField(QSpinBox):
    def setValue(self, value: int) -> None:
        """Unlike Qt's, it leaves what is being typed alone if the value is the same."""
        if value != self.value():
            super().setValue(value)


class _TimeField(QTimeEdit):
    def setTime(self, time: QTime) -> None:
        if time != self.time():
            super().setTime(time)


def finish_typing(window: QWidget) -> None:
    """Makes a number count that is still being typed, as Enter would."""
    if isinstance(field := window.focusWidget(), QAbstractSpinBox):
        field.interpretText()


def _prepare(field: QWidget, name: str) -> None:
    field.setAccessibleName(name)
    field.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
    field.installEventFilter(_WheelGuard(field))
    if isinstance(field, QAbstractSpinBox):
        field.setKeyboardTracking(False)


def number_field(name: str, lowest: int, highest: int, unit: Unit | None = None) -> QSpinBox:
    field = _NumberField()
    field.setRange(lowest, highest)
    _prepare(field, name)
    if unit:
        field.valueChanged.connect(partial(_show_unit, field, unit))
        _show_unit(field, unit, field.value())
    return field


def _show_unit(field: QSpinBox, unit: Unit, value: int) -> None:
    number = formats.count(value)
    prefix, _number, suffix = unit(value).replace("{count}", number).partition(number)
    # Setting either moves the cursor, so only when the plural form changes.
    if (prefix, suffix) != (field.prefix(), field.suffix()):
        field.setPrefix(prefix)
        field.setSuffix(suffix)


def hours(number: int) -> str:
    return ngettext("{count} hour", "{count} hours", number)


def time_field(name: str) -> QTimeEdit:
    field = _TimeField()
    field.setWrapping(True)
    _prepare(field, name)
    return field


def choice_field(name: str, choices: list[str]) -> QComboBox:
    field = QComboBox()
    field.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
    field.addItems(choices)
    _prepare(field, name)
    return field


def fixed_font() -> QFont:
    return QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)


def text_view(name: str, text: str = "", monospace: bool = False) -> QPlainTextEdit:
    """Text that can be selected and scrolled, but not edited."""
    view = QPlainTextEdit(text, readOnly=True, tabChangesFocus=True)
    view.setAccessibleName(name)
    if monospace:
        view.setFont(fixed_font())
    return view


def text_field(name: str, text: str = "", example: str = "") -> QLineEdit:
    field = QLineEdit(text, placeholderText=example)
    field.setAccessibleName(name)
    return field
