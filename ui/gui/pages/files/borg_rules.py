"""The imported rules that Borg's matcher applies. Hidden for a plan that has none."""

from collections.abc import Callable, Sequence

from ui.gui.pages.files.changes import Change, selecting
from ui.gui.widgets.buttons import link_button
from ui.gui.widgets.dialog import confirm
from ui.gui.widgets.fields import text_view
from ui.gui.widgets.labels import hint
from ui.gui.widgets.layout import STRETCH, Card, add_to, row
from ui.text import formats
from ui.text.translate import _

_MOST_LINES_HIGH = 8


class BorgRulesCard(Card):
    def __init__(self, change: Callable[[Change], None]) -> None:
        super().__init__(_("Imported rules"))
        self._change = change
        explanation = _(
            "As in Borg, the first rule that matches decides: + backs up, and - or ! excludes. "
            "They do not apply to a folder that you add."
        )
        self.listing = text_view(_("Imported rules"), "", monospace=True)
        remove = link_button(_("Remove these rules…"), self._ask_to_remove)
        add_to(self.body, hint(explanation), self.listing, row(remove, STRETCH))
        self.hide()

    def show_rules(self, rules: Sequence[str]) -> None:
        self.setVisible(bool(rules))
        text = "\n".join(map(formats.text, rules))
        if text != self.listing.toPlainText():  # Or it would scroll back to the top.
            self.listing.setPlainText(text)
            lines = min(len(rules), _MOST_LINES_HIGH)
            self.listing.setFixedHeight(self.listing.fontMetrics().lineSpacing() * lines + 28)

    def _ask_to_remove(self) -> None:
        text = _("What they exclude is then backed up too.")
        title, change = _("Remove the imported rules?"), selecting(borg_rules=())
        confirm(self, title, text, _("Remove"), lambda: self._change(change), destructive=True)
