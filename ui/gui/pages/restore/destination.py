"""What the page says about its destination: which it is, and what is amiss there."""

from functools import partial

from PySide6.QtWidgets import QComboBox, QWidget

from app.domain.errors import Reason, Remedy
from app.domain.run import Run
from ui.gui.dialogs.fixes import fixes_for
from ui.gui.pages.restore.selection import Shelf
from ui.gui.theme import Tone
from ui.gui.widgets.banner import Banner
from ui.gui.widgets.buttons import Action, link_button
from ui.gui.widgets.dialog import show_problem
from ui.gui.widgets.labels import SMALL, ElidedLabel, IconLabel, plain_tooltip
from ui.gui.widgets.layout import column, row
from ui.gui.widgets.progress import Meter
from ui.text import formats
from ui.text.problems import describe
from ui.text.translate import _

_WIDEST_NAME = 190


class QuietLine(QWidget):
    """One line for a state that needs nothing from the user. Hidden until it is told."""

    def __init__(self, icon_name: str, *trailing: QWidget):
        super().__init__()
        self.label = ElidedLabel(tone=Tone.MUTED, scale=SMALL)
        picture = IconLabel(icon_name, Tone.MUTED, 14)
        self.setLayout(row(picture, self.label, *trailing, spacing=6, grow=self.label))
        self.hide()

    def say(self, text: str) -> None:
        self.label.setText(text)
        self.setVisible(bool(text))


class DestinationChooser(QWidget):
    def __init__(self, shelf: Shelf):
        super().__init__()
        self._shelf = shelf
        self._offered: object = None
        self.only = ElidedLabel(tone=Tone.MUTED)
        self.several = QComboBox()
        self.several.setAccessibleName(_("Destination to read"))
        self.several.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.several.setMinimumWidth(90)
        self.setLayout(row(self.only, self.several))
        self.setMaximumWidth(_WIDEST_NAME)
        self.several.activated.connect(self._choose)
        shelf.state_changed.connect(self._show)

    def _show(self) -> None:
        shelf, text = self._shelf, _("On {destination}")
        destinations = shelf.plan.destinations
        if destinations != self._offered:
            self._offered = destinations
            self.several.clear()
            names = [one.name for one in destinations]
            for one in destinations:
                name = (
                    formats.name(one.name)
                    if names.count(one.name) == 1
                    else formats.path(one.address)
                )
                self.several.addItem(text.format(destination=name), one.repository_id)
        self.several.setCurrentIndex(self.several.findData(shelf.repository_id))
        self.several.setVisible(len(destinations) > 1)
        self.only.say(self.several.currentText() if len(destinations) == 1 else "")
        folder = formats.path(shelf.destination.address) if shelf.destination else ""
        self.setToolTip(plain_tooltip(folder))

    def _choose(self) -> None:
        if self.several.currentData() != self._shelf.repository_id:
            self._shelf.choose_destination(self.several.currentData())


class Notices(QWidget):
    def __init__(self, shelf: Shelf):
        super().__init__()
        self._shelf = shelf
        self.banner = Banner()
        self.waiting = QuietLine("clock", link_button(_("Look again"), shelf.refresh))
        self.meter = Meter(_("Reading the list of files"))
        self.meter.setFixedWidth(120)
        self.indexing = QuietLine("refresh-cw", self.meter)
        self.setLayout(column(self.banner, self.waiting, self.indexing, spacing=4))
        shelf.state_changed.connect(self._show)

    def _show(self) -> None:
        shelf, problem = self._shelf, self._shelf.problem
        quiet = ""
        self.banner.hide()
        if problem and problem.reason is Reason.DESTINATION_ABSENT:
            if shelf.backups:
                quiet = _(
                    "“{destination}” is not connected. You can browse; to restore, connect it."
                )
                quiet = quiet.format(destination=shelf.name)
        elif (
            problem
            and problem.reason.remedy is Remedy.WAIT
            and problem.reason is not Reason.KEYRING_NOT_STARTED
        ):
            quiet = describe(problem)
        elif problem:
            actions: list[tuple[str, Action]] = fixes_for(
                self, shelf.bridge, shelf.plan, shelf.repository_id, problem, shelf.refresh
            )
            if problem.detail and len(actions) < 2:
                actions.insert(0, (_("Details"), partial(show_problem, self, problem)))
            self.banner.say(describe(problem), Tone.WARNING, actions)
        self.waiting.say(quiet)
        fraction = shelf.indexing.fraction or 0 if shelf.indexing else 0
        reading = _("Reading the lists of files, newest first: {percent}")
        self.indexing.say(
            reading.format(percent=formats.percent(fraction)) if shelf.indexing else ""
        )
        self.meter.set_fraction(fraction)
        self.setVisible(
            not all(part.isHidden() for part in (self.banner, self.waiting, self.indexing))
        )


class FresherLine(QuietLine):
    """Shown when another destination has a newer backup than the one that the page reads."""

    def __init__(self, shelf: Shelf):
        super().__init__("info", link_button(_("Read from there"), lambda: self._go_there()))
        self._shelf = shelf
        self._ask = shelf.bridge.latest(self)
        self._there = ""
        shelf.moved.connect(self._look)

    def _look(self) -> None:
        shelf = self._shelf
        if shelf.destination and len(shelf.plan.destinations) > 1:
            find = shelf.bridge.service.destination_choice.newer_elsewhere
            self._ask(partial(find, shelf.plan, shelf.destination), self._show)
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
