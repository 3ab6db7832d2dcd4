"""The step that asks for a server's address and SSH key, and tests the connection."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QCheckBox

from app.domain.addresses import check_server, parse_server, server_fields, server_from_fields
from app.domain.connection import ClientKey, ConnectionReport, HostKey
from app.domain.errors import HaypileError, Problem, Reason
from app.domain.location import Server
from ui.gui.bridge import Bridge
from ui.gui.dialogs.steps.connection import ConnectionForm, Fixes, RemoteStep, UploadLimit
from ui.gui.dialogs.steps.server_key import SshKeyDialog
from ui.gui.dialogs.steps.step import Goal
from ui.gui.theme import Tone
from ui.gui.widgets.buttons import button, icon_button, link_button
from ui.gui.widgets.fields import text_field
from ui.gui.widgets.labels import ElidedLabel, Label, hint
from ui.gui.widgets.layout import GAP, STRETCH, column, form, panel, row, tab_as_laid_out
from ui.gui.widgets.pickers import pick_file
from ui.text import formats
from ui.text.servers import APPEND_ONLY
from ui.text.translate import _


class ServerStep(RemoteStep[Server]):
    def __init__(self, bridge: Bridge, goal: Goal, known: Server | None = None) -> None:
        """The `known` server's settings can be changed without reaching it."""
        self._known = known
        super().__init__(goal, ServerForm(bridge, known, restoring=goal.finds_backups))
        self.heading = _("Edit the server") if known else _("Which server?")

    def _address_for(self, typed: Server) -> Server | None:
        stays = self._known and typed.is_same_place(self._known)
        return typed if self.inspection or stays else None


class ServerForm(ConnectionForm[Server]):
    def __init__(self, bridge: Bridge, server: Server | None = None, restoring: bool = False):
        super().__init__(bridge)
        self._known = server or Server("", "")
        self._key_file = self._known.key_file
        self.address = text_field(_("Address"), example="nas.local")
        self._port = text_field(_("Port"), example="22")
        self._port.setFixedWidth(self.fontMetrics().horizontalAdvance("0") * 9)
        self._user = text_field(_("User name"), example=_("Your account there"))
        self._folder = text_field(_("Folder"), "backups")
        self._fields = (self.address, self._port, self._user, self._folder)
        if server:
            self._fill(server)
        self._key_name = ElidedLabel(tone=Tone.MUTED)
        self._make_key = button("", self._show_key)
        self._no_key = icon_button("x", _("Use my usual keys"), partial(self._use_key, None))
        self._program = text_field(_("Borg on the server"), self._known.remote_borg or "", "borg")
        self._limit = UploadLimit(self._known.upload_limit)
        self._append_only = QCheckBox(APPEND_ONLY)
        self._append_only.setChecked(self._known.append_only)
        self._lay_out(restoring)
        self.setFocusProxy(self.address)
        for field in (*self._fields, self._program):
            field.textChanged.connect(self._edited)
            field.returnPressed.connect(self.test)
        self.address.editingFinished.connect(self._spread_address)
        self._limit.field.valueChanged.connect(self._edited)
        self._append_only.toggled.connect(self._edited)
        self._use_key(self._key_file)

    @property
    def can_test(self) -> bool:
        return bool(self.address.text().strip()) and super().can_test

    def location(self) -> Server:
        typed = replace(
            self._typed(),
            key_file=self._key_file,
            remote_borg=self._program.text(),
            upload_limit=self._limit.value,
            append_only=self._append_only.isChecked(),
        )
        return check_server(typed)

    def test(self, trusting: HostKey | None = None) -> None:
        self._spread_address()
        super().test(trusting)

    def _typed(self) -> Server:
        return server_from_fields(*(field.text() for field in self._fields))

    def _fill(self, server: Server) -> None:
        for field, text in zip(self._fields, server_fields(server), strict=True):
            if text != field.text():
                field.setText(text)

    def _spread_address(self) -> None:
        """A whole address that was pasted goes into the fields, which then show what counts."""
        with suppress(HaypileError):
            self._fill(self._typed())

    def _connect(self, location: Server, trusting: HostKey | None) -> ConnectionReport:
        servers = self._bridge.service.servers
        if trusting:
            servers.trust(location, trusting)
        return servers.test(location)

    def _lay_out(self, restoring: bool) -> None:
        limit = (Label(_("Upload limit")), self._limit.field)
        fields = row(Label(_("Borg on the server")), self._program, *limit, grow=self._program)
        self._advanced = panel(column(fields, self._append_only))
        self._reveal = link_button(_("Advanced"), self._show_advanced)
        choose = button(_("Choose…"), partial(pick_file, self, _("SSH key"), self._use_key))
        key = row(self._key_name, self._no_key, choose, self._make_key, grow=self._key_name)
        how = _("You can also paste a whole address, such as me@nas.local:backups.")
        grid = form(
            (_("Address"), row(self.address, Label(_("Port")), self._port, grow=self.address)),
            (_("User name"), row(self._user)),
            (_("Folder"), row(self._folder)),
            (_("SSH key"), key),
        )
        rows = (hint(how), grid, row(self._reveal, STRETCH))
        self.setLayout(column(*rows, self._advanced, self.report, spacing=GAP))
        tab_as_laid_out(grid)
        self._advanced.hide()
        known = self._known
        if known.remote_borg or known.upload_limit or known.append_only:
            self._advanced.show()
            self._reveal.hide()
        if restoring and not known.host:
            for part in limit:
                part.hide()

    def _show_advanced(self) -> None:
        self._advanced.show()
        self._program.setFocus()
        self._reveal.hide()

    def _fixes(self, problem: Problem) -> Fixes:
        match problem.reason:
            case Reason.ADDRESS_PORT:
                return [(_("Use that address"), lambda: self._fill(parse_server(problem.subject)))]
            case Reason.SIGN_IN_REFUSED:
                return [(_("Put a key on the server…"), self._show_key)]
            case Reason.REMOTE_BORG_FAILED:
                return [(_("Name its Borg"), self._show_advanced)]
        return []

    def _use_key(self, file: bytes | None) -> None:
        self._key_file = file
        self._key_name.setText(formats.path(file) if file else _("Your usual keys"))
        self._no_key.setVisible(bool(file))
        self._make_key.setText(_("Show its line…") if file else _("Make a key…"))
        self._edited()

    def _show_key(self) -> None:
        if server := self._usable():
            work = partial(self._bridge.service.servers.client_key, server)
            self._bridge.call(self, work, self._open_key, self._show_problem)

    def _open_key(self, key: ClientKey) -> None:
        self._use_key(key.file)
        dialog = SshKeyDialog(self, key, self._append_only.isChecked())
        dialog.append_only.toggled.connect(self._append_only.setChecked)
        dialog.append_only.toggled.connect(self._show_advanced)
        dialog.open()
