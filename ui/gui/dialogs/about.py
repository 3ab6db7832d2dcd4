"""The About dialog, with the versions and the log for a bug report."""

import os
from functools import partial

from PySide6.QtWidgets import QFormLayout, QWidget

from ui.gui.bridge import Bridge
from ui.gui.theme import Tone
from ui.gui.widgets.buttons import Action, link_button
from ui.gui.widgets.dialog import Dialog
from ui.gui.widgets.labels import ElidedLabel, IconLabel, Label, hint
from ui.gui.widgets.layout import row
from ui.text import bug_report
from ui.text.translate import _


class AboutDialog(Dialog):
    def __init__(self, bridge: Bridge, parent: QWidget, open_manual: Action) -> None:
        text = _("Backups for the Linux desktop, in plain Borg repositories.")
        super().__init__(parent, _("About Haypile"), text)
        self._versions = QFormLayout(verticalSpacing=2)
        logo = IconLabel("haypile", side=96)
        self.body.addLayout(row(logo, self._versions, spacing=20, grow=self._versions))
        terms = _(
            "Free software under the BSD 3-Clause licence, with no warranty. It is built on "
            "BorgBackup and Qt. French and German are machine-translated."
        )
        self.body.addWidget(hint(terms))
        show = partial(bridge.service.file_manager.show, os.fsencode(bug_report.log_file()))
        self.buttons.insertWidget(
            0, link_button(_("Show the log"), lambda: bridge.call(self, show))
        )
        self.add_copy_button(None)
        self.add_answer(_("Manual"), open_manual)
        self.add_button(_("Close"), self.accept, primary=True).setFocus()
        bridge.call(self, bug_report.versions, self._show)

    def _show(self, versions: dict[str, str]) -> None:
        for name, version in versions.items():
            self._versions.addRow(Label(name, Tone.MUTED), ElidedLabel(version))
