"""Asks for a pattern to exclude, and checks it while it is typed."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from app.domain.errors import HaypileError, Reason
from app.domain.exclusions import check_pattern
from ui.gui.theme import Tone
from ui.gui.widgets.dialog import Dialog
from ui.gui.widgets.fields import text_field
from ui.gui.widgets.labels import hint
from ui.gui.widgets.layout import add_to
from ui.text.problems import describe
from ui.text.translate import _


class PatternDialog(Dialog):
    """Not a field on the page: half a pattern must be neither saved nor lost by leaving."""

    def __init__(self, parent: QWidget, chosen: Callable[[str], object], text: str = "") -> None:
        about = _(
            "For example, *.iso excludes every file whose name ends in “.iso”, and "
            "Videos/**/raw every folder “raw” inside Videos."
        )
        super().__init__(parent, _("Exclude by pattern"), about)
        self._chosen = chosen
        self.field = text_field(_("Pattern"), text)
        self.message = hint()
        add_to(self.body, self.field, self.message)
        self.add_button(_("Cancel"), self.reject)
        self._submit = self.add_button(_("Exclude"), self._exclude, primary=True)
        self.field.textChanged.connect(self._check)
        self._check()
        self.field.setFocus()

    def _check(self) -> None:
        try:
            check_pattern(self.field.text())
        except HaypileError as error:
            is_empty = error.reason is Reason.PATTERN_EMPTY
            self.message.say("" if is_empty else describe(error.problem), Tone.BAD)
            self._submit.setEnabled(False)
        else:
            self.message.say("")
            self._submit.setEnabled(True)

    def _exclude(self) -> None:
        self.accept()
        self._chosen(check_pattern(self.field.text()))
