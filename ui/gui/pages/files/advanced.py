"""Settings for experts, folded away."""

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QCheckBox, QWidget

from app.domain.location import Cloud
from app.domain.plan import MAX_THREADS, Plan
from app.domain.settings import ZSTD_LEVELS
from ui.gui.pages.files.changes import SaveSettings
from ui.gui.theme import Tone, icon
from ui.gui.widgets.buttons import link_button
from ui.gui.widgets.fields import choice_field, number_field
from ui.gui.widgets.labels import hint
from ui.gui.widgets.layout import STRETCH, Card, add_to, column, form, panel, row
from ui.gui.widgets.parity_choice import ParityChoice
from ui.text.translate import _

_COMPRESSIONS = {
    "auto": _("Automatic"),
    "none": _("None"),
    "lz4": _("lz4, the fastest"),
    **{f"zstd,{level}": _("zstd, level {level}").format(level=level) for level in ZSTD_LEVELS},
}


class AdvancedCard(QWidget):
    def __init__(self, save: SaveSettings) -> None:
        super().__init__()
        self._toggle = link_button(_("Advanced"), self._fold)
        self._toggle.setCheckable(True)
        self._compression = choice_field(_("Compression method"), list(_COMPRESSIONS.values()))
        self._threads = number_field(_("Threads"), 0, MAX_THREADS)
        self._threads.setSpecialValueText(_("Automatic"))
        self._stock_borg = QCheckBox(_("Back up with plain “borg create”"))
        self._card = Card()
        self.parity = ParityChoice()
        fields = form(
            (_("Compression method"), row(self._compression, STRETCH)),
            (_("Threads"), row(self._threads, STRETCH)),
        )
        note = _("Slower, since it uses one core. Either way, plain Borg can restore the result.")
        self._stock_borg_row = panel(column(self._stock_borg, hint(note), spacing=10))
        add_to(self._card.body, fields, self.parity, self._stock_borg_row)
        self.setLayout(column(row(self._toggle, STRETCH), self._card))
        self._fold()
        self._compression.activated.connect(lambda at: save(compression=list(_COMPRESSIONS)[at]))
        self._threads.valueChanged.connect(lambda threads: save(threads=threads or None))
        self._stock_borg.clicked.connect(lambda: save(stock_borg=self._stock_borg.isChecked()))
        self.parity.changed.connect(lambda percent: save(parity=percent))

    def show_plan(self, plan: Plan) -> None:
        settings, places = plan.settings, [each.location for each in plan.destinations]
        # Neither has any effect in a cloud.
        self.parity.setVisible(any(each.supports_parity for each in places))
        self._stock_borg_row.setVisible(not all(isinstance(each, Cloud) for each in places))
        self._compression.setCurrentIndex(list(_COMPRESSIONS).index(settings.compression))
        self.parity.percent = settings.parity
        self._stock_borg.setChecked(settings.stock_borg)
        with QSignalBlocker(self._threads):
            self._threads.setValue(settings.threads or 0)

    def _fold(self) -> None:
        unfolded = self._toggle.isChecked()
        self._card.setVisible(unfolded)
        self._toggle.setIcon(icon("chevron-down" if unfolded else "chevron-right", Tone.ACCENT))
