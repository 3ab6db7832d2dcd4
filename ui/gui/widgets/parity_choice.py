"""Whether to add parity, how much, and what that costs."""

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QCheckBox, QWidget

from app.domain.parity import USUAL_PERCENT
from app.domain.plan import MAX_PARITY
from ui.gui.widgets.fields import number_field
from ui.gui.widgets.labels import hint
from ui.gui.widgets.layout import STRETCH, column, row
from ui.text import repairs
from ui.text.translate import _


class ParityChoice(QWidget):
    changed = Signal(int)
    """Only when the user changed it."""

    def __init__(self) -> None:
        super().__init__()
        self._size: int | None = None
        self.wanted = QCheckBox(_("Store extra data to repair disk damage (parity)"))
        self.amount = number_field(_("Amount of parity"), 1, MAX_PARITY, lambda _n: _("{count}%"))
        self.amount.setValue(USUAL_PERCENT)
        self.cost = hint()
        self.setLayout(column(row(self.wanted, self.amount, STRETCH), self.cost, spacing=2))
        self.wanted.clicked.connect(self._announce)
        self.amount.valueChanged.connect(self._announce)
        self._show()

    @property
    def percent(self) -> int:
        return self.amount.value() if self.wanted.isChecked() else 0

    @percent.setter
    def percent(self, percent: int) -> None:
        self.wanted.setChecked(bool(percent))
        with QSignalBlocker(self.amount):
            self.amount.setValue(percent or self.amount.value())
        self._show()

    def set_size(self, size: int | None) -> None:
        """The size of the data that the parity will protect."""
        self._size = size
        self._show()

    def _announce(self) -> None:
        self._show()
        self.changed.emit(self.percent)

    def _show(self) -> None:
        self.amount.setEnabled(self.wanted.isChecked())
        self.cost.setText(repairs.parity_cost(self.amount.value(), self._size))
