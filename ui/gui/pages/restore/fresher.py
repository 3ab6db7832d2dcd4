"""Says so when another destination has a newer backup than the one that the page reads."""

from functools import partial

from app.domain.run import Run
from ui.gui.pages.restore.notices import QuietLine
from ui.gui.pages.restore.shelf import Shelf
from ui.gui.widgets.buttons import link_button
from ui.text import formats
from ui.text.translate import _


class FresherLine(QuietLine):
    def __init__(self, shelf: Shelf):
        super().__init__("info", link_button(_("Read from there"), lambda: self._go_there()))
        self._shelf = shelf
        self._ask = shelf.bridge.latest(self)
        self._there = ""
        shelf.moved.connect(self._look)

    def _look(self) -> None:
        shelf = self._shelf
        if shelf.destination and len(shelf.plan.destinations) > 1:
            fresher = partial(
                shelf.bridge.service.destination_choice.newer_elsewhere,
                shelf.plan,
                shelf.destination,
            )
            self._ask(fresher, self._show)
        else:
            self._ask.cancel()
            self.hide()

    def _show(self, newer: Run | None) -> None:
        self.hide()
        for each in self._shelf.plan.destinations:
            if newer and each.repository_id == newer.repository_id:
                self._there = each.repository_id
                when = formats.moment(newer.started, self._shelf.bridge.service.now())
                text = _("“{destination}” has a newer backup: {when}.")
                self.say(text.format(destination=formats.name(each.name), when=when))

    def _go_there(self) -> None:
        self._shelf.choose_destination(self._there)
