"""A cloud's rarer settings, folded away."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QWidget

from app.domain.cloud_forms import Form
from app.domain.location import DEFAULT_CHECK_BUDGET, Cloud
from ui.gui.dialogs.steps.connection import UploadLimit
from ui.gui.widgets.buttons import link_button
from ui.gui.widgets.fields import number_field, text_field
from ui.gui.widgets.labels import Label, hint
from ui.gui.widgets.layout import GAP, STRETCH, Part, column, panel, row
from ui.text.translate import _

_GB = 10**9


class CloudOptions(QWidget):
    changed = Signal()

    def __init__(self, known: Cloud | None, has_limits: bool, label_width: int) -> None:
        super().__init__()
        self._has_limits = has_limits
        self._is_budget_chosen = known is not None
        self._known_budget = known.check_budget if known else DEFAULT_CHECK_BUDGET
        self.limit = UploadLimit(known.upload_limit if known else None)
        self.region = text_field(_("Region"), known.region if known else "", _("Automatic"))
        self._has_budget = QCheckBox(_("Limit what checks download"))
        self._has_budget.setChecked(self._known_budget is not None)
        self._budget = number_field(
            _("Download budget of checks"), 0, 10**6, lambda _n: _("{count} GB a month")
        )
        budget = DEFAULT_CHECK_BUDGET if self._known_budget is None else self._known_budget
        self._budget.setValue(min(_in_gigabytes(budget), self._budget.maximum()))
        self._budget.setEnabled(self._has_budget.isChecked())
        self._first_budget = self._budget.value()
        why = _("Checks read the backups to find damage. Some providers charge for downloads.")

        def labelled(name: str, *parts: Part) -> QWidget:
            (label := Label(name)).setMinimumWidth(label_width)
            return panel(row(label, *parts, spacing=GAP))

        budget_row = column(row(self._has_budget, self._budget, STRETCH), hint(why), spacing=4)
        limits = panel(column(labelled(_("Upload limit"), self.limit.field, STRETCH), budget_row))
        self._region_row = labelled(_("Region"), self.region)
        self._fields = panel(column(self._region_row, limits))
        self._reveal = link_button(_("Advanced"), self.unfold)
        self.setLayout(column(row(self._reveal, STRETCH), self._fields, spacing=0))
        limits.setVisible(has_limits)
        self._fields.hide()
        self._has_budget.toggled.connect(self._budget.setEnabled)
        self._has_budget.clicked.connect(self._choose_budget)
        self._budget.valueChanged.connect(self._choose_budget)
        self.limit.field.valueChanged.connect(self.changed)
        self.region.textChanged.connect(self.changed)

    @property
    def budget(self) -> int | None:
        """One that was left alone is not rounded."""
        if not self._has_budget.isChecked():
            return None
        is_kept = self._known_budget is not None and self._budget.value() == self._first_budget
        return self._known_budget if is_kept else self._budget.value() * _GB

    def show_for(self, form: Form) -> None:
        self._region_row.setVisible(form is Form.S3)
        self.setVisible(self._has_limits or form is Form.S3)
        if not self._is_budget_chosen:
            self._has_budget.setChecked(form is not Form.SMB)

    def unfold(self) -> None:
        self._fields.show()
        (self.region if self.region.isVisible() else self.limit.field).setFocus()
        self._reveal.hide()

    def _choose_budget(self) -> None:
        self._is_budget_chosen = True
        self.changed.emit()


def _in_gigabytes(size: int) -> int:
    """Rounded up, so that a small budget does not look like none."""
    return -(-size // _GB)
