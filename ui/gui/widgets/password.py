"""Fields for typing a password."""

from PySide6.QtWidgets import QLineEdit, QWidget

from ui.gui.theme import Tone, icon
from ui.gui.widgets.buttons import icon_button
from ui.gui.widgets.fields import text_field
from ui.gui.widgets.labels import plain_tooltip
from ui.gui.widgets.layout import row
from ui.text.translate import _


class PasswordField(QWidget):
    """`edit`, with a button that shows it and any `related`."""

    def __init__(self, name: str, *related: QLineEdit) -> None:
        super().__init__()
        self.edit = text_field(name)
        self._edits = (self.edit, *related)
        self.reveal = icon_button("eye", "", self._toggle)
        self.setLayout(row(self.edit, self.reveal, spacing=4))
        self.setFocusProxy(self.edit)
        self._show(False)

    def _toggle(self) -> None:
        self._show(self.edit.echoMode() is QLineEdit.EchoMode.Password)

    def _show(self, shown: bool) -> None:
        for edit in self._edits:
            edit.setEchoMode(QLineEdit.EchoMode.Normal if shown else QLineEdit.EchoMode.Password)
        name = _("Hide the password") if shown else _("Show the password")
        self.reveal.setIcon(icon("eye-off" if shown else "eye", Tone.MUTED))
        self.reveal.setAccessibleName(name)
        self.reveal.setToolTip(plain_tooltip(name))


class NewPasswordField(PasswordField):
    """With a second field, `again`. The caller lays out `again_row`, which aligns the two."""

    def __init__(self, name: str) -> None:
        again = text_field(_("The same password again"))
        super().__init__(name, again)
        self.again = again
        self.again_row = row(again)
        self.again_row.setContentsMargins(0, 0, self.reveal.sizeHint().width() + 4, 0)
