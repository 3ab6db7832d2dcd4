"""Where the user sets, tests, approves and removes a plan's heartbeat."""

from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QWidget

from app.domain.destination import PasswordStorage
from app.domain.errors import Problem
from app.domain.heartbeat import AddressState, HeartbeatStatus
from app.domain.keys import KEYRING_REASONS
from app.domain.plan import Plan
from ui.gui.bridge import Bridge
from ui.gui.theme import Tone
from ui.gui.widgets.buttons import Action, button
from ui.gui.widgets.dialog import Dialog, confirm, show_problem
from ui.gui.widgets.fields import text_field
from ui.gui.widgets.labels import Label, hint
from ui.gui.widgets.layout import add_to, row, tab_as_laid_out
from ui.text import formats
from ui.text import heartbeat as words
from ui.text.problems import describe
from ui.text.translate import _

_LINES_OF_MESSAGE = 3


def next_step(
    parent: QWidget, bridge: Bridge, plan: Plan, status: HeartbeatStatus | None
) -> tuple[str, Action]:
    """The button that leads on from this state, and what it does."""
    if status and status.address is AddressState.UNAPPROVED:
        return _("Review heartbeat…"), partial(_review, parent, bridge, plan)
    has_address = status is not None and status.address is AddressState.READY
    name = _("Change heartbeat…") if has_address else _("Set up heartbeat…")
    return name, lambda: HeartbeatDialog(parent, bridge, plan, has_address).open()


def _review(parent: QWidget, bridge: Bridge, plan: Plan) -> None:
    heartbeats = bridge.service.heartbeats

    def ask(server: str) -> None:
        text = _(
            "The address came from a settings file. Approve it only if this monitor is yours: "
            "whoever runs it sees when this computer is online."
        )
        dialog = Dialog(parent, _("Let this plan report each run?"), text, width=480)
        # Not in the title: a label would cut off the end of a long name, which is what counts.
        where = text_field(_("Reports to"), formats.text(server))
        where.setReadOnly(True)
        add_to(dialog.body, row(Label(_("Reports to")), where), hint(words.WHAT_IS_SENT))
        not_now = dialog.add_button(_("Not now"), dialog.reject)
        dialog.add_answer(_("Remove"), partial(_remove, parent, bridge, plan), destructive=True)
        approve = partial(heartbeats.approve, plan.id)
        dialog.add_answer(_("Approve"), partial(bridge.save, parent, approve))
        not_now.setFocus()
        dialog.open()

    def offer_to_type(problem: Problem) -> None:
        show_problem(parent, problem, [next_step(parent, bridge, plan, None)])

    bridge.call(parent, partial(heartbeats.server, plan.id), ask, offer_to_type)


def _remove(parent: QWidget, bridge: Bridge, plan: Plan) -> None:
    edit = bridge.service.plans.edit
    bridge.call(parent, partial(edit, plan.id, partial(replace, heartbeat=False)))


class HeartbeatDialog(Dialog):
    def __init__(self, parent: QWidget, bridge: Bridge, plan: Plan, has_address: bool) -> None:
        text = _(
            "Create a check in a monitoring service such as Healthchecks, and paste its ping URL "
            "here."
        )
        super().__init__(parent, _("Heartbeat"), f"{text} {words.WHAT_IS_SENT}", width=560)
        self._bridge, self._plan_id, self._has_address = bridge, plan.id, has_address
        self._heartbeats = bridge.service.heartbeats
        self._latest_test = bridge.latest(self)
        self._address = text_field(_("Ping URL"), example="https://hc-ping.com/…")
        self._address.textEdited.connect(self._forget_test)
        self._message = hint()
        self._message.setMinimumHeight(self._message.fontMetrics().height() * _LINES_OF_MESSAGE)
        kept = hint(_("It is kept like the plan’s password, and is in no backup or export."))
        field = row(Label(_("Ping URL")), self._address, button(_("Send a test"), self._test))
        add_to(self.body, field, kept, self._message)
        if plan.settings.heartbeat:
            title = _("Remove the heartbeat?")
            text = _("Pause or delete the check at your monitor too, or it will raise the alarm.")
            remove = partial(self._answer, partial(_remove, parent, bridge, plan))
            ask = partial(
                confirm, self, title, text, _("Remove heartbeat"), remove, destructive=True
            )
            self.buttons.insertWidget(0, button(_("Remove…"), ask))
        self.add_button(_("Cancel"), self.reject)
        self._submit = self.add_button(_("Save"), self._save, primary=True)
        tab_as_laid_out(self.buttons)
        self._address.setFocus()
        if has_address:
            self._show_server("…")
            server = partial(self._heartbeats.server, plan.id)
            bridge.call(self, server, self._show_server, self._show_problem)

    @property
    def _typed(self) -> str | None:
        """None if the stored address is to stay."""
        text = self._address.text()
        return None if self._has_address and not text.strip() else text

    def _show_server(self, server: str) -> None:
        text = _("Saved, for {server}")
        self._address.setPlaceholderText(text.format(server=formats.text(server)))

    def _show_problem(self, problem: Problem) -> None:
        self._message.say(describe(problem), Tone.BAD)

    def _forget_test(self) -> None:
        self._latest_test.cancel()
        self._message.clear()

    def _test(self) -> None:
        self._message.say(_("Sending…"), Tone.MUTED)
        self._latest_test(
            partial(self._heartbeats.test, self._plan_id, self._typed),
            lambda _none: self._message.say(words.TEST_ARRIVED, Tone.GOOD),
            self._show_problem,
        )

    def _save(self, storage: PasswordStorage | None = None) -> None:
        if self._typed is None:
            self.accept()
            return
        self._forget_test()
        self._submit.setEnabled(False)
        work = partial(self._heartbeats.set, self._plan_id, self._typed, storage)
        self._bridge.call(self, work, lambda _none: self.accept(), self._refused)

    def _refused(self, problem: Problem) -> None:
        self._submit.setEnabled(True)
        if problem.reason not in KEYRING_REASONS:
            self._show_problem(problem)
            return
        text = _(
            "Haypile can keep it in a file instead. The file is not encrypted: anyone who can use "
            "your account, or read this computer’s disk, could then send false reports."
        )
        in_file = partial(self._save, PasswordStorage.FILE)
        confirm(self, _("The keyring cannot keep the address"), text, _("Use a file"), in_file)
