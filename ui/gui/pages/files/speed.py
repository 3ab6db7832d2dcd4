"""How backups are made: compression, pace, threads, parity and plain Borg."""

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QCheckBox

from app.domain.location import Cloud
from app.domain.plan import MAX_THREADS, Plan
from app.domain.settings import ZSTD_LEVELS
from ui.gui.bridge import Bridge
from ui.gui.pages.files.changes import SaveSettings
from ui.gui.widgets.buttons import link_button
from ui.gui.widgets.fields import choice_field, number_field
from ui.gui.widgets.labels import hint
from ui.gui.widgets.layout import STRETCH, Card, add_to, column, form, panel, row
from ui.gui.widgets.parity_choice import ParityChoice
from ui.text import speed
from ui.text.translate import _

_COMPRESSIONS = {
    each: speed.choice(each)
    for each in (*speed.PLAIN_CHOICES, "none", *(f"zstd,{level}" for level in ZSTD_LEVELS))
}


class SpeedCard(Card):
    def __init__(self, bridge: Bridge, save: SaveSettings) -> None:
        super().__init__(_("Speed and size"))
        self._bridge, self._save = bridge, save
        self._plan: Plan | None = None
        advise = link_button(_("Compare on my files…"), self._advise)
        self._pace = choice_field(_("Pace"), [_("As fast as possible"), _("Gentle")])
        gentle = hint(_("A gentle backup uses half the cores, at low priority."))
        self._compression = choice_field(_("Compression"), list(_COMPRESSIONS.values()))
        self._threads = number_field(_("Threads"), 0, MAX_THREADS)
        self._threads.setSpecialValueText(_("Automatic"))
        self._stock_borg = QCheckBox(_("Back up with plain “borg create”"))
        self.parity = ParityChoice()
        fields = form(
            (_("Compression"), row(self._compression, advise, STRETCH, spacing=12)),
            (_("Pace"), row(self._pace, gentle, spacing=12, grow=gentle)),
            (_("Threads"), row(self._threads, STRETCH)),
        )
        note = _("Slower, since it uses one core. Either way, plain Borg can restore the result.")
        self._stock_borg_row = panel(column(self._stock_borg, hint(note), spacing=2))
        add_to(self.body, fields, self.parity, self._stock_borg_row)
        self._compression.activated.connect(lambda at: save(compression=list(_COMPRESSIONS)[at]))
        self._pace.activated.connect(lambda number: save(gentle=bool(number)))
        self._threads.valueChanged.connect(lambda threads: save(threads=threads or None))
        self._stock_borg.clicked.connect(lambda: save(stock_borg=self._stock_borg.isChecked()))
        self.parity.changed.connect(lambda percent: save(parity=percent))

    def show_plan(self, plan: Plan) -> None:
        settings, places = plan.settings, [each.location for each in plan.destinations]
        self._plan = plan
        self._pace.setCurrentIndex(settings.gentle)
        # Neither has any effect in a cloud.
        self.parity.setVisible(any(each.supports_parity for each in places))
        self._stock_borg_row.setVisible(not all(isinstance(each, Cloud) for each in places))
        self._compression.setCurrentIndex(list(_COMPRESSIONS).index(settings.compression))
        self.parity.percent = settings.parity
        self._stock_borg.setChecked(settings.stock_borg)
        with QSignalBlocker(self._threads):
            self._threads.setValue(settings.threads or 0)

    def _advise(self) -> None:
        from ui.gui.dialogs.compression_advice import AdvisorDialog

        if self._plan:
            AdvisorDialog(self, self._bridge, self._plan, self._save).open()
