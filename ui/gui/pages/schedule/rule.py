"""The fields of a retention rule. They hold a draft, and save nothing."""

from dataclasses import replace

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QGridLayout, QWidget

from app.domain.retention import MAX_COUNT
from app.domain.schedule import Retention
from ui.gui.widgets.fields import Unit, choice_field, hours, number_field
from ui.gui.widgets.labels import Label
from ui.gui.widgets.layout import column
from ui.text.translate import _, ngettext

_THIN_OUT, _LAST_FEW, _EVERYTHING = range(3)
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
    edited = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.retention = Retention()
        self._given = self.retention
        self._filling = False
        self.kind = choice_field(
            _("Which backups to keep"),
            [_("Keep fewer as they age"), _("Keep only the latest"), _("Keep every backup")],
        )
        self.fields = {
            name: number_field(text, 0, MAX_COUNT, unit) for name, (text, unit) in _STEPS.items()
        }
        self._labels = {name: Label(text) for name, (text, _unit) in _STEPS.items()}
        grid = QGridLayout()
        grid.setSpacing(6)
        grid.setColumnStretch(0, 1)
        for line, (name, field) in enumerate(self.fields.items()):
            self._labels[name].setBuddy(field)
            grid.addWidget(self._labels[name], line, 0)
            grid.addWidget(field, line, 1)
            # Nothing is saved here, so the preview may follow each key.
            field.setKeyboardTracking(True)
            field.valueChanged.connect(self._read_fields)
        self.setLayout(column(self.kind, grid))
        # The same width whichever fields are shown, so that the list beside them stays put.
        self.setMinimumWidth(self.sizeHint().width() + self.fontMetrics().height())
        self.kind.currentIndexChanged.connect(self._choose_kind)

    def set_retention(self, retention: Retention) -> None:
        self._given = retention
        self._fill(retention)

    def _fill(self, retention: Retention) -> None:
        self.retention, self._filling = retention, True
        kind = _kind_of(retention)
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
        given = replace(self._given, enabled=kind != _EVERYTHING)
        suggested = _SUGGESTED_LAST if kind == _LAST_FEW else Retention()
        self._fill(given if _kind_of(given) == kind else suggested)
        self.edited.emit()

    def _read_fields(self) -> None:
        if not self._filling:
            counts = {name: field.value() for name, field in self.fields.items()}
            self.retention = Retention(self.retention.enabled, **counts)
            self.edited.emit()


def _kind_of(retention: Retention) -> int:
    if not retention.enabled:
        return _EVERYTHING
    return (
        _LAST_FEW if replace(retention, last=_SUGGESTED_LAST.last) == _SUGGESTED_LAST else _THIN_OUT
    )
