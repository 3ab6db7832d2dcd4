"""Shows the plans that other programs or a file hold, and imports the ticked ones."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtWidgets import QCheckBox, QLayout, QPlainTextEdit, QWidget

from app.domain.destination import PasswordStorage
from app.domain.errors import Problem
from app.domain.importing import Caveat, ImportCandidate
from app.domain.keys import KEYRING_REASONS
from app.domain.plan import Plan, Role
from ui.gui.bridge import Bridge
from ui.gui.dialogs.password import choose_password_storage
from ui.gui.theme import Tone
from ui.gui.widgets.buttons import button
from ui.gui.widgets.dialog import Dialog, show_problem
from ui.gui.widgets.fields import text_view
from ui.gui.widgets.labels import SMALL, ElidedLabel, IconLabel, Label, hint, without_mnemonics
from ui.gui.widgets.layout import (
    STRETCH,
    Card,
    ScrollingColumn,
    add_to,
    clear,
    column,
    row,
    tab_as_laid_out,
)
from ui.gui.widgets.pickers import pick_file
from ui.text import formats, import_notes, schedule
from ui.text.problems import describe
from ui.text.translate import _, ngettext

_WIDTH = 580
_LINES_HIGH = 18
_SOURCES_NAMED = 4
_LONGEST_NAME = 45
_CHARACTERS_A_LINE = 45
_KNOWN_ONLY_AFTERWARDS = (Caveat.PASSWORD, Caveat.PASSWORD_NOT_KEPT, Caveat.HEARTBEAT_ADDRESS)


class CandidateCard(Card):
    def __init__(self, candidate: ImportCandidate, with_choices: bool = True) -> None:
        super().__init__()
        self.candidate = candidate
        name = formats.text(candidate.plan.name)
        short = name if len(name) <= _LONGEST_NAME else name[:_LONGEST_NAME] + "…"
        self.wanted = QCheckBox(without_mnemonics(short))
        self.wanted.setChecked(candidate.importable)
        self.wanted.setEnabled(candidate.importable)
        self._approvals: dict[str, QCheckBox] = {}
        self.setAccessibleName(name)
        self.body.setSpacing(6)
        title = self.wanted if with_choices else Label(short, bold=True)
        self.body.addLayout(row(title, STRETCH, Label(candidate.tool.value, Tone.MUTED)))
        if with_choices:
            for line in _summary(candidate):
                self.body.addWidget(ElidedLabel(line, Tone.MUTED, scale=SMALL))
        for sentence in import_notes.sentences(candidate):
            self.body.addLayout(_warning(sentence))
        for caveat, command in candidate.to_approve if with_choices else ():
            self._add_approval(caveat, command)

    @property
    def approved(self) -> list[str]:
        return [command for command, box in self._approvals.items() if box.isChecked()]

    def _add_approval(self, caveat: Caveat, command: str) -> None:
        is_password = caveat is Caveat.PASSWORD_COMMAND
        box = QCheckBox(
            _("Run this command once, to get the password:")
            if is_password
            else _("Let the server run this in place of Borg:")
        )
        box.setAccessibleDescription(formats.text(command))
        box.setEnabled(self.candidate.importable)
        self._approvals[command] = box
        add_to(self.body, box, _listing(command))


class ImportDialog(Dialog):
    def __init__(
        self, parent: QWidget, bridge: Bridge, imported: Callable[[list[Plan]], object]
    ) -> None:
        text = _("From Vorta, Pika Backup, borgmatic or a Haypile export. No file is changed.")
        super().__init__(parent, _("Import settings"), text, _WIDTH)
        self._bridge = bridge
        self._imported = imported
        self._read = bridge.latest(self)
        self._cards: list[CandidateCard] = []
        self._new_plans: list[Plan] = []
        self._busy = False
        self._list = ScrollingColumn()
        self._list.setFixedHeight(self.fontMetrics().height() * _LINES_HIGH)
        self._advice = hint()
        add_to(self.body, self._list, self._advice)
        self._choose = button(_("Choose a file…"), self._pick)
        self.buttons.insertWidget(0, self._choose)
        self._cancel = self.add_button(_("Cancel"), self.reject)
        self._submit = self.add_button(_("Import"), self._go_on, primary=True)
        self.finished.connect(self._report_new_plans)
        self._show([], [_("Looking for settings…")])
        self._read(lambda: bridge.service.imports.find(), self._show_found)

    def reject(self) -> None:
        if not self._busy:
            super().reject()

    def _show_found(self, found: tuple[list[ImportCandidate], list[Problem]]) -> None:
        candidates, problems = found
        nothing = _("No settings were found in the usual places. Choose a file.")
        self._show(candidates, list(map(describe, problems)) or ([] if candidates else [nothing]))

    def _pick(self) -> None:
        def read(path: bytes) -> None:
            self._read(lambda: self._bridge.service.imports.read(path), self._show)

        pick_file(self, _("Choose a settings file"), read)

    def _show(self, candidates: Sequence[ImportCandidate], remarks: Sequence[str] = ()) -> None:
        clear(self._list.body)
        self._cards = [CandidateCard(each, with_choices=not self._new_plans) for each in candidates]
        for card in self._cards:
            card.wanted.toggled.connect(self._update)
            self._list.body.addWidget(card)
        for remark in remarks:
            self._list.body.addWidget(Label(remark, Tone.MUTED, wrap=True))
        self._list.body.addStretch()
        self._update()
        if layout := self.layout():
            tab_as_laid_out(layout)
        (self._submit if self._submit.isEnabled() else self._choose).setFocus()

    @property
    def _ticked(self) -> list[CandidateCard]:
        return [card for card in self._cards if card.wanted.isChecked()]

    def _update(self) -> None:
        self._submit.setEnabled(bool(self._ticked) and not self._busy)
        for part in (self._list, self._choose, self._cancel):
            part.setEnabled(not self._busy)
        advice = import_notes.advice([card.candidate for card in self._ticked])
        self._advice.say(_("Importing…") if self._busy else " ".join(advice))

    def _go_on(self) -> None:
        if self._new_plans:
            self.accept()
        else:
            self._import(PasswordStorage.KEYRING)

    def _import(self, storage: PasswordStorage) -> None:
        wanted = [card.candidate for card in self._ticked]
        approved = [command for card in self._ticked for command in card.approved]
        self._read.cancel()
        self._busy = True
        self._update()
        work = partial(self._bridge.service.imports.take, wanted, storage, approved)
        self._bridge.call(self, work, self._succeed, self._fail)

    def _succeed(self, imported: list[ImportCandidate]) -> None:
        self._busy = False
        self._new_plans = [each.plan for each in imported]
        if any(plan.role is Role.ACTIVE for plan in self._new_plans):
            start_at_login = self._bridge.service.preferences.enable_start_at_login
            self._bridge.save(self.parent() or self, start_at_login)
        news = [c for c in imported if any(n.caveat in _KNOWN_ONLY_AFTERWARDS for n in c.notes)]
        if not news:
            self.accept()
            return
        self.text.setText(_("The import is done, but something is left for you to do."))
        self._submit.setText(_("Continue"))
        self._choose.hide()
        self._cancel.hide()
        self._show(news)

    def _fail(self, problem: Problem) -> None:
        self._busy = False
        self._update()
        if problem.reason in KEYRING_REASONS:
            choose_password_storage(self, self._bridge, problem.reason, self._import)
        else:
            show_problem(self, problem)

    def _report_new_plans(self) -> None:
        if self._new_plans:
            self._imported(self._new_plans)


def _summary(candidate: ImportCandidate) -> list[str]:
    plan, settings = candidate.plan, candidate.plan.settings
    selection = settings.selection
    names = [*map(formats.path, selection.sources)]
    names += [formats.text(each.name) for each in settings.commands.outputs]
    sources = ", ".join(formats.first_few(names, _SOURCES_NAMED, str))
    lines = [_("Backs up {folders}").format(folders=sources)] if sources else []
    lines += [_("To {place}").format(place=formats.path(d.address)) for d in plan.destinations]
    if plan.role is not Role.ACTIVE:
        return [*lines, _("Restore only")]
    count = selection.exclusion_count + len(selection.presets)
    timing = (
        schedule.frequency(settings.schedule),
        ngettext("{count} exclusion", "{count} exclusions", count),
    )
    return [*lines, " · ".join(timing), schedule.rule(settings.retention)]


def _listing(command: str) -> QPlainTextEdit:
    """Not a label, which would cut off the end of a long word."""
    view = text_view(_("Command"), formats.text(command), monospace=True)
    lines = len(command) // _CHARACTERS_A_LINE + 1
    view.setFixedHeight(view.fontMetrics().lineSpacing() * lines + 24)
    return view


def _warning(sentence: str) -> QLayout:
    text = hint(sentence)
    text.set_tone(Tone.TEXT)
    text.setMinimumWidth(1)  # A long path must not widen the card.
    return row(column(IconLabel("triangle-alert", Tone.WARNING, 15), STRETCH), text, grow=text)
