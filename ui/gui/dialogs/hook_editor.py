"""Where the user types a plan's commands."""

from functools import partial

from PySide6.QtWidgets import QFormLayout, QPlainTextEdit, QWidget

from app.domain.commands import MAX_SECONDS, OUTPUT_FOLDER, Commands, Output, Purpose, Script
from app.domain.plan import Plan
from ui.gui.bridge import Bridge
from ui.gui.theme import Tone
from ui.gui.widgets.buttons import icon_button, link_button
from ui.gui.widgets.dialog import Dialog
from ui.gui.widgets.fields import fixed_font, number_field, text_field
from ui.gui.widgets.labels import heading, hint
from ui.gui.widgets.layout import STRETCH, ScrollingColumn, add_to, column, row, tab_as_laid_out
from ui.text import commands as words
from ui.text import formats
from ui.text.problems import describe
from ui.text.translate import _, ngettext

_LINES_IN_VIEW = 2
_FRAME = 18
_OUTPUTS_IN_VIEW = 2
_NAME_WIDTH = 150


class _CommandField(QPlainTextEdit):
    def __init__(self, name: str, text: str) -> None:
        super().__init__(text, tabChangesFocus=True)
        self.setAccessibleName(name)
        self.setFont(fixed_font())
        self.setFixedHeight(self.fontMetrics().lineSpacing() * _LINES_IN_VIEW + _FRAME)
        self._given, self._shown = text, self.toPlainText()

    @property
    def command(self) -> str:
        """Qt alters some characters, even in a field that nobody touched."""
        return self._given if self.toPlainText() == self._shown else self.toPlainText()


class _OutputRow(QWidget):
    def __init__(self, output: Output) -> None:
        super().__init__()
        self.name = text_field(_("File name"), output.name, _("shop.sql"))
        self.name.setFixedWidth(_NAME_WIDTH)
        self._command = _CommandField(_("Command that prints it"), output.command)
        self._command.setPlaceholderText("pg_dump shop")
        self.remove = icon_button("x", _("Remove this output"))
        self.setLayout(row(self.name, self._command, self.remove, grow=self._command))

    @property
    def output(self) -> Output:
        return Output(self.name.text(), self._command.command)


class CommandsDialog(Dialog):
    def __init__(self, parent: QWidget, bridge: Bridge, plan: Plan) -> None:
        text = _("They run as you, in bash. What they print is kept in the history.")
        super().__init__(parent, _("Commands before and after a backup"), text, width=600)
        self._bridge, self._plan_id = bridge, plan.id
        self._shown = shown = plan.settings.commands
        form = QFormLayout()
        self._before = _add_field(form, Purpose.BEFORE, shown.before)
        self._after = _add_field(form, Purpose.AFTER, shown.after)
        self._on_failure = _add_field(form, Purpose.ON_FAILURE, shown.on_failure)
        self._limit = number_field(_("Time limit for each"), 1, MAX_SECONDS // 60, _minutes)
        self._limit.setValue(_in_minutes(shown.seconds))
        form.addRow(_("Time limit for each"), row(self._limit, STRETCH))
        self._rows: list[_OutputRow] = []
        self._outputs = ScrollingColumn()
        self._outputs.body.setSpacing(6)
        self._message = hint()
        about = _("Such as a database dump. It becomes a file in the backup’s folder {folder}.")
        add = link_button(_("Add a command"), self._add_empty)
        title = row(heading(_("Back up what a command prints")), STRETCH, add)
        header = column(title, hint(about.format(folder=formats.name(OUTPUT_FOLDER))), spacing=0)
        add_to(self.body, form, header, self._outputs, self._message)
        self._message.hide()
        self.add_button(_("Cancel"), self.reject)
        self.add_button(_("Save"), self._save, primary=True)
        for output in shown.outputs:
            self._add(output)
        self._arrange()
        self._before.setFocus()

    def _add(self, output: Output) -> None:
        added = _OutputRow(output)
        added.remove.clicked.connect(lambda: self._remove(added))
        self._rows.append(added)
        self._outputs.body.addWidget(added)

    def _add_empty(self) -> None:
        self._add(Output("", ""))
        self._arrange()
        self._rows[-1].show()
        self._rows[-1].name.setFocus()
        self._bridge.post(partial(self._outputs.ensureWidgetVisible, self._rows[-1]))

    def _remove(self, removed: _OutputRow) -> None:
        self._rows.remove(removed)
        removed.hide()
        removed.deleteLater()
        self._arrange()

    def _arrange(self) -> None:
        in_view, spacing = self._rows[:_OUTPUTS_IN_VIEW], self._outputs.body.spacing()
        self._outputs.setFixedHeight(sum(each.sizeHint().height() + spacing for each in in_view))
        self._outputs.setVisible(bool(in_view))
        tab_as_laid_out(self._outputs.body)

    def _save(self) -> None:
        outputs = (each.output for each in self._rows)
        minutes, seconds = self._limit.value(), self._shown.seconds
        typed = Commands(
            self._before.command,
            self._after.command,
            self._on_failure.command,
            tuple(each for each in outputs if each.name.strip() or each.command.strip()),
            seconds if minutes == _in_minutes(seconds) else minutes * 60,
        )
        self._bridge.save(
            self,
            partial(self._bridge.service.approvals.save_typed, self._plan_id, self._shown, typed),
            lambda _plan: self.accept(),
            lambda problem: self._message.say(describe(problem), Tone.BAD),
        )


def _add_field(form: QFormLayout, purpose: Purpose, text: str) -> _CommandField:
    name = words.purpose(Script(purpose, text))
    field = _CommandField(name, text)
    form.addRow(name, field)
    return field


def _in_minutes(seconds: int) -> int:
    return -(-seconds // 60)


def _minutes(number: int) -> str:
    return ngettext("{count} minute", "{count} minutes", number)
