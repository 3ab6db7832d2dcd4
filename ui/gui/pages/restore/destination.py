"""The choice of the destination to read, and the messages about its state."""

from functools import partial

from PySide6.QtWidgets import QComboBox, QWidget

from app.domain.errors import Reason, Remedy
from app.domain.run import Run
from ui.gui.pages.restore.selection import BackupSelection
from ui.gui.theme import Tone
from ui.gui.widgets.banner import Banner
from ui.gui.widgets.buttons import link_button
from ui.gui.widgets.labels import SMALL, ElidedLabel, IconLabel, plain_tooltip
from ui.gui.widgets.layout import column, row
from ui.gui.widgets.progress import Meter
from ui.text import formats
from ui.text.places import choices_of
from ui.text.translate import _

_WIDEST_NAME = 190


class StatusLine(QWidget):
    """One line about a state that needs no action. Hidden while it has no text."""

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
    def __init__(self, selection: BackupSelection):
        super().__init__()
        self._selection = selection
        self._offered: object = None
        self.only = ElidedLabel(tone=Tone.MUTED)
        self.several = QComboBox()
        self.several.setAccessibleName(_("Destination to read"))
        self.several.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.several.setMinimumWidth(90)
        self.setLayout(row(self.only, self.several))
        self.setMaximumWidth(_WIDEST_NAME)
        self.several.activated.connect(self._choose)
        selection.state_changed.connect(self._show)

    def _show(self) -> None:
        selection, text = self._selection, _("On {destination}")
        destinations = selection.plan.destinations
        if destinations != self._offered:
            self._offered = destinations
            self.several.clear()
            for name, repository_id in choices_of(selection.plan):
                self.several.addItem(text.format(destination=name), repository_id)
        self.several.setCurrentIndex(self.several.findData(selection.repository_id))
        self.several.setVisible(len(destinations) > 1)
        self.only.say(self.several.currentText() if len(destinations) == 1 else "")
        folder = formats.path(selection.destination.address) if selection.destination else ""
        self.setToolTip(plain_tooltip(folder))

    def _choose(self) -> None:
        if self.several.currentData() != self._selection.repository_id:
            self._selection.choose_destination(self.several.currentData())


class DestinationMessages(QWidget):
    def __init__(self, selection: BackupSelection):
        super().__init__()
        self._selection = selection
        self.banner = Banner()
        self.waiting = StatusLine("clock", link_button(_("Look again"), selection.refresh))
        self.meter = Meter(_("Reading the list of files"))
        self.meter.setFixedWidth(120)
        self.indexing = StatusLine("refresh-cw", self.meter)
        self.setLayout(column(self.banner, self.waiting, self.indexing, spacing=4))
        selection.state_changed.connect(self._show)

    def _show(self) -> None:
        selection, problem = self._selection, self._selection.problem
        quiet = ""
        self.banner.hide()
        if problem and problem.reason is Reason.DESTINATION_ABSENT:
            if selection.backups:
                quiet = _(
                    "“{destination}” is not connected. You can browse; to restore, connect it."
                )
                quiet = quiet.format(destination=selection.name)
        elif (
            problem
            and problem.reason.remedy is Remedy.WAIT
            and problem.reason is not Reason.KEYRING_NOT_STARTED
        ):
            quiet = selection.describe(problem)
        elif problem:
            actions = selection.fixes(self, problem, selection.refresh)
            if problem.detail and len(actions) < 2:
                details = partial(selection.bridge.show_problem, self, problem)
                actions.insert(0, (_("Details"), details))
            self.banner.say(selection.describe(problem), Tone.WARNING, actions)
        self.waiting.say(quiet)
        fraction = selection.indexing.fraction or 0 if selection.indexing else 0
        reading = _("Reading the lists of files, newest first: {percent}")
        self.indexing.say(
            reading.format(percent=formats.percent(fraction)) if selection.indexing else ""
        )
        self.meter.set_fraction(fraction)
        self.setVisible(
            not all(part.isHidden() for part in (self.banner, self.waiting, self.indexing))
        )


class NewerBackupBanner(StatusLine):
    """Shown when another destination has a newer backup than the one that the page reads."""

    def __init__(self, selection: BackupSelection):
        super().__init__("info", link_button(_("Read from there"), lambda: self._go_there()))
        self._selection = selection
        self._query = selection.bridge.latest(self)
        self._there = ""
        selection.moved.connect(self._check_other_destinations)

    def _check_other_destinations(self) -> None:
        selection = self._selection
        if selection.destination and len(selection.plan.destinations) > 1:
            find = selection.bridge.service.destination_choice.newer_elsewhere
            self._query(partial(find, selection.plan, selection.destination), self._show)
        else:
            self._query.cancel()
            self.hide()

    def _show(self, newer: Run | None) -> None:
        self.hide()
        for each in self._selection.plan.destinations:
            if newer and each.repository_id == newer.repository_id:
                self._there = each.repository_id
                when = formats.moment(newer.started, self._selection.bridge.service.now())
                text = _("“{destination}” has a newer backup: {when}.")
                self.say(text.format(destination=formats.name(each.name), when=when))

    def _go_there(self) -> None:
        self._selection.choose_destination(self._there)
