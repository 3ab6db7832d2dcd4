"""The base of the panes that can show thumbnails."""

from collections.abc import Sequence

from app.domain.backup import Entry
from app.domain.errors import Reason
from app.domain.events import JobKind
from ui.gui.pages.restore.destination import StatusLine
from ui.gui.pages.restore.disk_pane import DiskPane
from ui.gui.pages.restore.grid import GridTable
from ui.gui.pages.restore.rows import ColumnSpec
from ui.gui.pages.restore.selection import BackupSelection
from ui.gui.pages.restore.thumbnails import ThumbnailLoader
from ui.gui.widgets.buttons import link_button
from ui.text.translate import _


class GridPane(DiskPane[Entry]):
    table: GridTable
    has_captions = True

    def __init__(
        self, selection: BackupSelection, name: str, icon_name: str, columns: Sequence[ColumnSpec]
    ):
        super().__init__(selection, name, icon_name, columns)
        self.thumbnails = ThumbnailLoader.of(selection)
        self._again = link_button(_("Try again"), selection.refresh)
        self.note = StatusLine("clock", self._again)
        self.body.addWidget(self.note)
        self.thumbnails.state_changed.connect(self._explain_gaps)

    def make_table(self, name: str, columns: Sequence[ColumnSpec], lines: int) -> GridTable:
        thumbnails = ThumbnailLoader.of(self.selection)
        return GridTable(name, columns, self.display, thumbnails, self.has_captions)

    def _explain_gaps(self) -> None:
        selection, problem, text = self.selection, self.thumbnails.problem, ""
        # Only ejecting the drive stops thumbnails that are still wanted.
        if problem and problem.reason in (Reason.DESTINATION_ABSENT, Reason.STOPPED):
            text = _("Connect “{destination}” to see more.").format(destination=selection.name)
        elif problem:
            text = selection.describe(problem)
        elif selection.running(JobKind.BACKUP):
            text = _("More thumbnails follow when the running backup has ended.")
        self._again.setVisible(problem is not None)
        # A problem stays in view: if the line came and went, so would the tiles that it covers.
        self.note.say(text if problem or self.thumbnails.is_behind else "")
