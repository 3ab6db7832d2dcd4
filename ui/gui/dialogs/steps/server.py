"""The step that asks for a server's address and SSH key, and tests the connection."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QWidget

from app.domain.addresses import check_server, parse_server
from app.domain.connection import ClientKey, ConnectionReport, HostKey
from app.domain.errors import HaypileError, Problem, Reason
from app.domain.location import Inspection, Server
from ui.gui.bridge import Bridge, LatestCall
from ui.gui.dialogs.steps.server_key import SshKeyDialog
from ui.gui.dialogs.steps.server_report import ConnectionPanel
from ui.gui.dialogs.steps.step import AddressStep, Goal
from ui.gui.theme import Tone
from ui.gui.widgets.buttons import Action, button, icon_button, link_button
from ui.gui.widgets.dialog import confirm
from ui.gui.widgets.fields import number_field, text_field
from ui.gui.widgets.labels import ElidedLabel, Label, hint
from ui.gui.widgets.layout import GAP, STRETCH, add_to, column, panel, row
from ui.gui.widgets.pickers import pick_file
from ui.text import formats
from ui.text.problems import describe
from ui.text.servers import APPEND_ONLY
from ui.text.translate import _


class ServerStep(AddressStep):
    def __init__(self, bridge: Bridge, goal: Goal, known: Server | None = None) -> None:
        """The `known` server's settings can be changed without reaching it."""
        super().__init__(goal)
        self._known = known
        self.heading = _("Edit the server") if known else _("Which server?")
        self.form = ServerForm(bridge, known, restoring=goal.finds_backups)
        add_to(self.body, self.banners, self.form, STRETCH)
        self.setFocusProxy(self.form)
        self.form.changed.connect(self._show)
        self.form.passed.connect(self._passed)
        self._show()

    def inspect_then_submit(self) -> None:
        self.form.test()

    def _passed(self, _inspection: Inspection) -> None:
        self._show()
        if not self._about_backups_here():
            self.submitted.emit()

    def _typed(self) -> Server | None:
        try:
            return self.form.server()
        except HaypileError:
            return None

    def _show(self) -> None:
        self.inspection, typed = self.form.inspection, self._typed()
        stays = typed and self._known and typed.is_same_place(self._known)
        self.address = typed if self.inspection or stays else None
        self.ready = bool(self.address) or self.form.can_test
        self.button_text = self._button_text() if self.address else _("Connect")
        self.banners.say(self._about_backups_here())
        self.changed.emit()


_KB = 1000


class ServerForm(QWidget):
    changed = Signal()
    passed = Signal(object)
    """With the Inspection, when a test has passed every step."""

    def __init__(self, bridge: Bridge, server: Server | None = None, restoring: bool = False):
        super().__init__()
        self.inspection: Inspection | None = None
        self._bridge, self._latest = bridge, LatestCall(bridge, self)
        self._known = server or Server("", "")
        self._key_file = self._known.key_file
        self._is_testing = False
        self.address = text_field(_("Address"), server.url if server else "", "user@host:backups")
        self._key_name = ElidedLabel(tone=Tone.MUTED)
        self._make_key = button("", self._show_key)
        self._no_key = icon_button("x", _("Use my usual keys"), partial(self._use_key, None))
        self._program = text_field(_("Borg on the server"), self._known.remote_borg or "", "borg")
        self._limit = number_field(_("Upload limit"), 0, 10**7, lambda _n: _("{count} kB/s"))
        self._limit.setSpecialValueText(_("None"))
        self._limit.setSingleStep(100)
        self._limit.setValue((self._known.upload_limit or 0) // _KB)
        self._append_only = QCheckBox(APPEND_ONLY)
        self._append_only.setChecked(self._known.append_only)
        self._report = ConnectionPanel()
        self._lay_out(restoring)
        self.setFocusProxy(self.address)
        for field in (self.address, self._program):
            field.textChanged.connect(self._edited)
            field.returnPressed.connect(self.test)
        self._limit.valueChanged.connect(self._edited)
        self._append_only.toggled.connect(self._edited)
        self._use_key(self._key_file)

    @property
    def can_test(self) -> bool:
        return bool(self.address.text().strip()) and not self._is_testing

    def server(self) -> Server:
        """Raises HaypileError for what cannot be used."""
        limit, known = self._limit.value(), self._known.upload_limit or 0
        typed = replace(
            parse_server(self.address.text()),
            key_file=self._key_file,
            remote_borg=self._program.text(),
            upload_limit=known if limit == known // _KB else limit * _KB,
            append_only=self._append_only.isChecked(),
        )
        return check_server(typed)

    def test(self, trusting: HostKey | None = None) -> None:
        if not self.can_test or not (server := self._usable()):
            return
        servers = self._bridge.service.servers

        def work() -> ConnectionReport:
            if trusting:
                servers.trust(server, trusting)
            return servers.test(server)

        self.inspection, self._is_testing = None, True
        self._report.say(_("Connecting to {host}…").format(host=server.host), Tone.ACCENT)
        self._latest(work, self._tested, self._show_problem)
        self.changed.emit()

    def _lay_out(self, restoring: bool) -> None:
        limit = (Label(_("Upload limit")), self._limit)
        fields = row(Label(_("Borg on the server")), self._program, *limit, grow=self._program)
        self._advanced = panel(column(fields, self._append_only))
        self._reveal = link_button(_("Advanced"), self._show_advanced)
        choose = button(_("Choose…"), partial(pick_file, self, _("SSH key"), self._use_key))
        key = (Label(_("SSH key")), self._key_name, self._no_key, choose, self._make_key)
        how = _("As your host prints it. Names from ~/.ssh/config work too.")
        address = column(Label(_("Address")), self.address, hint(how), spacing=4)
        rows = (address, row(*key, grow=self._key_name), row(self._reveal, STRETCH))
        self.setLayout(column(*rows, self._advanced, self._report, spacing=GAP))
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

    def _edited(self) -> None:
        self._latest.cancel()
        self.inspection, self._is_testing = None, False
        self._report.hide()
        self.changed.emit()

    def _usable(self) -> Server | None:
        try:
            return self.server()
        except HaypileError as error:
            self._show_problem(error.problem)
            return None

    def _show_problem(self, problem: Problem) -> None:
        self._is_testing = False
        fix = (_("Use that address"), partial(self.address.setText, problem.subject))
        is_fixable = problem.reason is Reason.ADDRESS_PORT
        self._report.say(describe(problem), Tone.BAD, [fix] if is_fixable else [])
        self.changed.emit()

    def _tested(self, report: ConnectionReport) -> None:
        self.inspection, self._is_testing = report.inspection, False
        self._report.show_report(report, self._fixes(report))
        self.changed.emit()
        if report.inspection:
            self.passed.emit(report.inspection)

    def _fixes(self, report: ConnectionReport) -> list[tuple[str, Action]]:
        key = report.host_key
        match report.problem and report.problem.reason:
            case Reason.HOST_KEY_UNKNOWN if key:
                return [(_("Trust this server"), partial(self.test, key))]
            case Reason.HOST_KEY_CHANGED if key:
                return [(_("It was reinstalled…"), partial(self._ask_to_replace, key))]
            case Reason.SIGN_IN_REFUSED:
                return [(_("Put a key on the server…"), self._show_key)]
            case Reason.REMOTE_BORG_FAILED:
                return [(_("Name its Borg"), self._show_advanced)]
        return []

    def _ask_to_replace(self, key: HostKey) -> None:
        text = _(
            "Go on only if your host has told you that the server’s {kind} fingerprint is now "
            "{fingerprint}. Otherwise your backups could go to a stranger."
        ).format(kind=key.kind, fingerprint=key.fingerprint)
        confirm(self, _("Trust the new fingerprint?"), text, _("Trust"), partial(self.test, key))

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
