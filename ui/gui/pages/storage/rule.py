"""The fields of a retention rule. They save nothing themselves."""

from dataclasses import replace

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QGridLayout, QLineEdit, QWidget

from app.domain.retention import MAX_COUNT
from app.domain.schedule import DEFAULT_RETENTION, Retention
from ui.gui.widgets.fields import Unit, choice_field, hours, number_field
from ui.gui.widgets.labels import Label
from ui.text.translate import _, ngettext

_THIN_OUT, _LAST_FEW, _EVERYTHING = range(3)
_ARROWS_AND_PADDING = 38
_SUGGESTED_LAST = Retention(within_hours=0, last=10, daily=0, weekly=0, monthly=0)
_STEPS: dict[str, tuple[str, Unit]] = {
    "within_hours": (_("Every backup for"), hours),
    "last": (_("The latest"), lambda n: ngettext("{count} backup", "{count} backups", n)),
    "daily": (_("One a day for"), lambda n: ngettext("{count} day", "{count} days", n)),
    "weekly": (_("One a week for"), lambda n: ngettext("{count} week", "{count} weeks", n)),
    "monthly": (_("One a month for"), lambda n: ngettext("{count} month", "{count} months", n)),
    "yearly": (_("One a year for"), lambda n: ngettext("{count} year", "{count} years", n)),
}


class RuleForm(QWidget):
    """Its owner lays out `kind`."""

    edited = Signal(bool)
    """With whether the user has finished. Half a number may be left behind at any moment."""

    def __init__(self) -> None:
        super().__init__()
        self.retention = DEFAULT_RETENTION
        self.is_typing = False
        self._of_kind: dict[int, Retention] = {}
        """What each kind of rule last said, for when the user goes back to it."""
        self._filling = False
        self.kind = choice_field(
            _("Which backups to keep"),
            [_("Fewer as they age"), _("Only the latest"), _("Every backup")],
        )
        self.kind.setMinimumWidth(100)
        self.fields = {
            name: number_field(text, 0, MAX_COUNT, unit) for name, (text, unit) in _STEPS.items()
        }
        self._labels = {name: Label(text, wrap=True) for name, (text, _unit) in _STEPS.items()}
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(4)
        grid.setColumnStretch(0, 1)
        texts = (unit(120) for _text, unit in _STEPS.values())
        field_width = max(map(self.fontMetrics().horizontalAdvance, texts)) + _ARROWS_AND_PADDING
        for line, (name, field) in enumerate(self.fields.items()):
            self._labels[name].setBuddy(field)
            grid.addWidget(self._labels[name], line, 0)
            grid.addWidget(field, line, 1)
            field.setProperty("variant", "low")
            field.setFixedWidth(field_width)  # Qt would make room for six digits.
            field.setKeyboardTracking(True)  # Or quitting would lose what was typed.
            for text in field.findChildren(QLineEdit):
                text.textEdited.connect(self._begin_typing)
            field.valueChanged.connect(self._read_fields)
            field.editingFinished.connect(self._end_typing)
        self.kind.currentIndexChanged.connect(self._choose_kind)

    def start_over(self, retention: Retention) -> None:
        self._of_kind.clear()
        self.is_typing = False
        self._fill(retention, _kind_of(retention))

    def set_retention(self, retention: Retention) -> None:
        if retention != self.retention:
            self._fill(retention, _kind_of(retention))

    def _fill(self, retention: Retention, kind: int) -> None:
        self.retention = self._of_kind[kind] = retention
        self._filling = True
        self.kind.setCurrentIndex(kind)
        for name, field in self.fields.items():
            field.setValue(getattr(retention, name))
            # Never hide a field whose value has an effect.
            thinning = kind == _THIN_OUT and (name != "last" or retention.last > 0)
            shown = thinning or (kind == _LAST_FEW and name == "last")
            field.setVisible(shown)
            self._labels[name].setVisible(shown)
        self._filling = False

    def _choose_kind(self, kind: int) -> None:
        if self._filling:
            return
        rule = replace(self.retention, enabled=kind != _EVERYTHING)
        if _kind_of(rule) != kind:
            rule = _SUGGESTED_LAST if kind == _LAST_FEW else DEFAULT_RETENTION
        self._fill(rule if kind == _EVERYTHING else self._of_kind.get(kind, rule), kind)
        self.edited.emit(True)

    def _begin_typing(self) -> None:
        self.is_typing = True

    def _read_fields(self) -> None:
        if not self._filling:
            counts = {name: field.value() for name, field in self.fields.items()}
            self.retention = Retention(self.retention.enabled, **counts)
            self._of_kind[self.kind.currentIndex()] = self.retention
            self.edited.emit(not self.is_typing)

    def _end_typing(self) -> None:
        """A field also loses the focus when another window comes up, or this one closes."""
        if self.is_typing:
            self.is_typing = False
            self.edited.emit(self.isActiveWindow() and self.isVisible())


def _kind_of(retention: Retention) -> int:
    if not retention.enabled:
        return _EVERYTHING
    return (
        _LAST_FEW if replace(retention, last=_SUGGESTED_LAST.last) == _SUGGESTED_LAST else _THIN_OUT
    )
