"""Saving or printing the recovery sheet, and saving the key."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtPrintSupport import QPrintDialog, QPrinter
from PySide6.QtWidgets import QWidget

from app.domain.errors import Problem
from app.domain.key_text import as_file
from app.domain.keys import ExportedKey
from app.domain.plan import Plan
from ui.gui.bridge import Bridge
from ui.gui.dialogs.sheet_printing import as_pdf, draw
from ui.gui.theme import Tone
from ui.gui.widgets.banner import Banner
from ui.gui.widgets.buttons import Action, link_button
from ui.gui.widgets.dialog import Dialog, confirm
from ui.gui.widgets.labels import Label
from ui.gui.widgets.layout import add_to
from ui.gui.widgets.pickers import pick_new_file
from ui.text import formats
from ui.text.keys import NEEDS_BOTH
from ui.text.problems import describe
from ui.text.sheet import Paragraph, sheet
from ui.text.translate import _


class KeyExportDialog(Dialog):
    def __init__(
        self,
        parent: QWidget,
        bridge: Bridge,
        plan: Plan,
        repository_id: str,
        insist: bool,
        fixes_for: Callable[..., list[tuple[str, Action]]],
    ) -> None:
        self._destination = plan.at(repository_id)
        text = _(
            "The recovery sheet says where the backups on “{destination}” are, holds their key, "
            "and shows how to restore them even without Haypile."
        ).format(destination=formats.name(self._destination.name))
        super().__init__(parent, _("Recovery sheet and key"), text, width=500)
        self._bridge, self._plan = bridge, plan
        self._keys = bridge.service.keys
        self._key: ExportedKey | None = None
        self._insist = insist
        self._fixes_for = partial(fixes_for, self, bridge, plan, repository_id)
        self.banner = Banner()
        if insist:
            why = _(
                "An append-only server protects your backups, but not their key. If someone "
                "overwrites it, only your own copy opens them again."
            )
            self.body.addWidget(Label(why, bold=True, wrap=True))
        add_to(self.body, Label(NEEDS_BOTH, wrap=True), self.banner)
        key_file = link_button(_("Save key file…"), self._save_key)
        self.buttons.insertWidget(0, key_file)
        self._close = self.add_button(_("Close"), self.reject)
        self._export_buttons = [
            key_file,
            self.add_button(_("Print…"), self._ask_printer),
            self.add_button(_("Save PDF…"), self._save_sheet, primary=True),
        ]
        self._read()

    def reject(self) -> None:
        if not self._insist:
            super().reject()
            return
        text = _("Haypile reminds you until you have saved or printed it.")
        confirm(self, _("Continue without a copy of the key?"), text, _("Later"), super().reject)

    def _read(self) -> None:
        for each in self._export_buttons:
            each.setEnabled(False)
        self.banner.say(_("Reading the key…"), Tone.ACCENT)
        read = partial(self._keys.read, self._destination)
        self._bridge.call(self, read, self._on_key, self._cannot_read)

    def _on_key(self, key: ExportedKey) -> None:
        self._key = key
        self.banner.hide()
        for each in self._export_buttons:
            each.setEnabled(True)
        self._export_buttons[-1].setFocus()

    def _cannot_read(self, problem: Problem) -> None:
        self.banner.say(
            describe(problem, self._destination),
            Tone.BAD,
            self._fixes_for(problem, self._read)[-1:],
        )

    def _blocks(self, key: ExportedKey) -> list[Paragraph]:
        return sheet(self._plan, self._destination, key, self._bridge.service.now())

    def _save_sheet(self) -> None:
        name = _("Haypile recovery sheet for {destination}")
        self._ask_where(name, "pdf", lambda key: as_pdf(self._blocks(key)))

    def _save_key(self) -> None:
        self._ask_where(_("Haypile key for {destination}"), "txt", lambda k: as_file(k).encode())

    def _ask_where(self, name: str, suffix: str, contents: Callable[[ExportedKey], bytes]) -> None:
        name = name.format(destination=formats.name(self._destination.name).replace("/", " "))
        pick_new_file(self, name, f"{name}.{suffix}", partial(self._save, contents))

    def _save(self, contents: Callable[[ExportedKey], bytes], path: bytes) -> None:
        if self._key:
            work = partial(self._keys.save, self._key, path, contents(self._key), replacing=True)
            saved = _("Saved as {path}. Now copy it to a place away from this computer.")
            saved = saved.format(path=formats.path(path))
            self._bridge.save(self, work, lambda _none: self._succeed(saved), self._fail)

    def _ask_printer(self) -> None:
        printer = QPrinter(QPrinter.PrinterMode.HighResolution)
        dialog = QPrintDialog(printer, self)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.accepted.connect(partial(self.print_on, printer))
        dialog.setModal(True)
        dialog.show()

    def print_on(self, printer: QPrinter) -> None:
        if self._key and draw(self._blocks(self._key), printer):
            work = partial(self._keys.note_export, self._key)
            sent = _("The sheet was sent to the printer.")
            self._bridge.save(self, work, lambda _none: self._succeed(sent), self._fail)
        else:
            self.banner.say(_("The printer did not take the sheet. Save it instead."), Tone.BAD)

    def _succeed(self, text: str) -> None:
        self._insist = False
        self.banner.say(text, Tone.GOOD)
        self._close.setFocus()

    def _fail(self, problem: Problem) -> None:
        self.banner.say(describe(problem), Tone.BAD)
