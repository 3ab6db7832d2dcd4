"""The last few runs, which a tall window has room for."""

from collections.abc import Callable, Sequence
from datetime import datetime

from app.domain.run import HistoryEntry
from ui.gui.pages.history.page import outcome_icon
from ui.gui.theme import Tone
from ui.gui.widgets.buttons import link_button
from ui.gui.widgets.labels import ElidedLabel, IconLabel, Label, heading
from ui.gui.widgets.layout import GAP, STRETCH, Card, add_to, clear, column, row
from ui.text import formats, history, runs
from ui.text.translate import _

RUNS_SHOWN = 5


class RecentCard(Card):
    def __init__(self, show_run: Callable[[int], object]) -> None:
        super().__init__()
        self._entries: Sequence[HistoryEntry] = ()
        self._lines = column(spacing=10)
        more = link_button(_("Show all"), lambda: show_run(self._entries[0].run.id))
        add_to(self.body, row(heading(_("History")), STRETCH, more), self._lines)
        self.hide()

    def show_entries(self, entries: Sequence[HistoryEntry], now: datetime) -> None:
        self._entries = entries
        clear(self._lines)
        for entry in entries:
            what, files = Label(runs.brief_outcome(entry.run)), history.files(entry)
            more = ElidedLabel(files, Tone.MUTED)
            when = Label(formats.moment(entry.run.started, now), Tone.MUTED)
            picture = IconLabel(*outcome_icon(entry.run))
            self._lines.addLayout(row(picture, what, more, when, spacing=GAP, grow=more))
        self.setVisible(bool(entries))
