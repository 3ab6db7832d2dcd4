"""The card with the simple choices of compression and pace."""

from app.domain.plan import Plan
from ui.gui.bridge import Bridge
from ui.gui.pages.files.changes import SaveSettings
from ui.gui.widgets.buttons import link_button
from ui.gui.widgets.fields import choice_field
from ui.gui.widgets.labels import hint
from ui.gui.widgets.layout import STRETCH, Card, form, row
from ui.text import speed
from ui.text.translate import _

_PLAIN = list(speed.PLAIN_CHOICES)


class SpeedCard(Card):
    def __init__(self, bridge: Bridge, save: SaveSettings) -> None:
        super().__init__(_("Speed and size"))
        self._bridge, self._save = bridge, save
        self._plan: Plan | None = None
        self.compression = choice_field(_("Compression"), list(speed.PLAIN_CHOICES.values()))
        self.compression.setPlaceholderText(_("Set under Advanced"))
        self.pace = choice_field(_("Pace"), [_("As fast as possible"), _("Gentle")])
        advise = link_button(_("Compare on my files…"), self._advise)
        rows = (
            (_("Compression"), row(self.compression, advise, STRETCH)),
            (_("Pace"), row(self.pace, STRETCH)),
        )
        self.body.addLayout(form(*rows))
        self.body.addWidget(hint(_("A gentle backup uses half the cores, at low priority.")))
        self.compression.activated.connect(lambda number: save(compression=_PLAIN[number]))
        self.pace.activated.connect(lambda number: save(gentle=bool(number)))

    def show_plan(self, plan: Plan) -> None:
        self._plan, chosen = plan, plan.settings.compression
        self.compression.setCurrentIndex(_PLAIN.index(chosen) if chosen in _PLAIN else -1)
        self.pace.setCurrentIndex(plan.settings.gentle)

    def _advise(self) -> None:
        from ui.gui.dialogs.compression_advice import AdvisorDialog

        if self._plan:
            AdvisorDialog(self, self._bridge, self._plan, self._save).open()
