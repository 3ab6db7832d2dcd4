"""One plan of a settings file: whether to import it, what it does, and what is lost."""

from PySide6.QtWidgets import QCheckBox, QLayout, QPlainTextEdit

from app.domain.importing import Caveat, ImportCandidate
from app.domain.plan import Role
from ui.gui.theme import Tone
from ui.gui.widgets.fields import text_view
from ui.gui.widgets.labels import SMALL, ElidedLabel, IconLabel, Label, hint, without_mnemonics
from ui.gui.widgets.layout import STRETCH, Card, add_to, column, row
from ui.text import formats, import_notes, schedule
from ui.text.translate import _, ngettext

_SOURCES_NAMED = 4
_LONGEST_NAME = 45
_CHARACTERS_A_LINE = 45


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


def _summary(candidate: ImportCandidate) -> list[str]:
    plan, settings = candidate.plan, candidate.plan.settings
    selection = settings.selection
    sources = ", ".join(formats.first_few(selection.sources, _SOURCES_NAMED, formats.path))
    lines = [_("Backs up {folders}").format(folders=sources)] if sources else []
    lines += [_("To {place}").format(place=formats.path(d.address)) for d in plan.destinations]
    if plan.role is not Role.ACTIVE:
        return [*lines, _("Restore only")]
    count = len(selection.patterns) + len(selection.excluded_paths) + len(selection.presets)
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
