"""Shows the line that lets this computer's key into a server."""

from PySide6.QtGui import QGuiApplication, QTextOption
from PySide6.QtWidgets import QCheckBox, QWidget

from app.domain.connection import ClientKey
from ui.gui.widgets.dialog import Dialog
from ui.gui.widgets.fields import text_view
from ui.gui.widgets.labels import hint
from ui.gui.widgets.layout import add_to
from ui.text import formats
from ui.text.servers import APPEND_ONLY, APPEND_ONLY_MEANS
from ui.text.translate import _


class SshKeyDialog(Dialog):
    def __init__(self, parent: QWidget, key: ClientKey, append_only: bool) -> None:
        text = _(
            "Add this line to the file ~/.ssh/authorized_keys on the server. It lets this "
            "computer use Borg in that one folder, and nothing else."
        )
        super().__init__(parent, _("Put the key on the server"), text, width=520)
        self._key = key
        self.line = text_view(_("The line for the server"))
        self.line.setWordWrapMode(QTextOption.WrapMode.WrapAnywhere)
        self.line.setFixedHeight(6 * self.fontMetrics().lineSpacing())
        self.append_only = QCheckBox(APPEND_ONLY)
        self.append_only.setChecked(append_only)
        self.append_only.toggled.connect(self._show)
        self._note = hint()
        add_to(self.body, self.line, self.append_only, hint(APPEND_ONLY_MEANS), self._note)
        self.add_button(_("Copy the key alone"), lambda: self._copy(key.public))
        self.add_button(_("Copy the line"), lambda: self._copy(self.line.toPlainText())).setFocus()
        self.add_button(_("Done"), self.accept, primary=True)
        self._show()

    def _show(self) -> None:
        key = self._key
        self.line.setPlainText(key.append_only_line if self.append_only.isChecked() else key.line)
        text = _(
            "If your host has a web page for keys, give it the key alone, and choose append-only "
            "there. The private half stays in {path}."
        )
        self._note.setText(text.format(path=formats.path(key.file)))

    def _copy(self, text: str) -> None:
        QGuiApplication.clipboard().setText(text)
