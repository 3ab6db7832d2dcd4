"""The step that asks for cloud storage or a NAS, and tests the connection."""

from dataclasses import replace

from PySide6.QtCore import Signal

from app.domain.cloud_addresses import check_cloud
from app.domain.cloud_forms import Field, Form, cloud_from
from app.domain.connection import ConnectionReport, ConnectionStep, HostKey, RcloneRemote
from app.domain.errors import HaypileError, Problem, Reason
from app.domain.keys import KEYRING_REASONS
from app.domain.location import Cloud, CloudKind, Inspection
from ui.gui.bridge import Bridge
from ui.gui.dialogs.steps.cloud_fields import CloudFields
from ui.gui.dialogs.steps.cloud_options import CloudOptions
from ui.gui.dialogs.steps.connection import ConnectionForm, Fixes, RemoteStep
from ui.gui.dialogs.steps.step import Goal
from ui.gui.theme import Tone
from ui.gui.widgets.banner import Banner, Message
from ui.gui.widgets.layout import GAP, column
from ui.text import cloud_forms
from ui.text.problems import describe
from ui.text.translate import _

# After these, no step has been tried.
_BEFORE_CONNECTING = (Reason.LOGIN_NEEDED, Reason.SSH_KEY_UNUSABLE, *KEYRING_REASONS)


class CloudForm(ConnectionForm[Cloud]):
    entered = Signal()

    def __init__(self, bridge: Bridge, goal: Goal, known: Cloud | None) -> None:
        super().__init__(bridge)
        self._goal, self._known, self._clouds = goal, known, bridge.service.clouds
        self.tests_writing = not goal.finds_backups
        self.way_into_taken_folder = _("Restore from them") if goal is Goal.NEW_PLAN else ""
        """The name of a button that goes on with the backups of another computer."""
        self.expects_login = bool(known)
        self._query_rclone = bridge.latest(self)
        self.fields = CloudFields(known)
        self.options = CloudOptions(known, goal is not Goal.RESTORE, self.fields.label_width)
        self._rclone, self._unencrypted = Banner(), Banner()
        parts = (self._rclone, self.fields, self._unencrypted, self.options, self.report)
        self.setLayout(column(*parts, spacing=GAP))
        self.setFocusProxy(self.fields)
        self.fields.focus(Field.ADDRESS if known else None)
        self.fields.changed.connect(self._edited)
        self.fields.form_changed.connect(self._show_form)
        self.fields.entered.connect(self.entered)
        self.fields.remotes_wanted.connect(self._look_for_rclone)
        self.options.changed.connect(self._edited)
        self.options.region.returnPressed.connect(self.entered)
        self._show_form()

    def location(self) -> Cloud:
        fields, options = self.fields, self.options
        region = {Field.REGION: options.region.text()} if fields.form is Form.S3 else {}
        typed = cloud_from(fields.form, fields.entries | region, fields.key_file)
        limits = replace(typed, upload_limit=options.limit.value, check_budget=options.budget)
        return check_cloud(limits)

    def ask_for_login(self) -> None:
        self.expects_login = False
        self.fields.focus(Field.SECRET)
        self._edited()

    def _connect(self, location: Cloud, trusting: HostKey | None) -> ConnectionReport:
        if trusting:
            self._clouds.trust(location, trusting)
        report = self._clouds.test(location, self.tests_writing)
        if problem := report.problem:
            if problem.reason in _BEFORE_CONNECTING:
                raise HaypileError.of(problem)
            is_unknown = self._goal is Goal.RESTORE and not self._known
            if problem.reason is Reason.CONFIG_DAMAGED and is_unknown:
                # Opening the backups rebuilds it, from an exported key if need be.
                return ConnectionReport(Inspection(self._clouds.signed_in(location)))
        if self._goal.finds_backups and report.inspection and not report.inspection.repository_id:
            problem = Problem(Reason.NOT_A_REPOSITORY, location.address)
            return ConnectionReport(None, ConnectionStep.OPEN, problem)
        return report

    def _show_form(self) -> None:
        self.options.show_for(self.fields.form)
        self._look_for_rclone()
        self._edited()

    def _look_for_rclone(self) -> None:
        clouds, wants_remotes = self._clouds, self.fields.form is Form.RCLONE

        def look() -> tuple[RcloneRemote, ...]:
            if not clouds.has_rclone():
                raise HaypileError(Reason.RCLONE_MISSING)
            return clouds.remotes() if wants_remotes else ()

        self._query_rclone(look, self._show_remotes, self._show_without_rclone)

    def _show_remotes(self, remotes: tuple[RcloneRemote, ...]) -> None:
        self._rclone.hide()
        if self.fields.form is Form.RCLONE:
            self.fields.show_remotes(remotes)

    def _show_without_rclone(self, problem: Problem) -> None:
        self._show_remotes(())
        again = (_("Look again"), self._look_for_rclone)
        self._rclone.say(describe(problem), Tone.WARNING, [again])

    def _edited(self) -> None:
        self.tests_writing = not self._goal.finds_backups
        try:
            typed = self.location()
        except HaypileError:
            typed = None
        if typed and typed.plain_http:
            self._unencrypted.say(cloud_forms.UNENCRYPTED)
        else:
            self._unencrypted.hide()
        known = self._known if self.expects_login else None
        is_stored = typed and known and known.needs_secret and typed.account == known.account
        self.fields.edits[Field.SECRET].setPlaceholderText(_("Unchanged") if is_stored else "")
        super()._edited()

    def _usable(self) -> Cloud | None:
        if not (field := self.fields.lacking()):
            return super()._usable()
        self._ask_for(field)
        return None

    def _ask_for(self, field: Field) -> None:
        self._refuse(cloud_forms.fill_in(self.fields.form, field))
        self.fields.focus(field)

    def _show_problem(self, problem: Problem) -> None:
        if problem.reason is Reason.LOGIN_NEEDED:
            self.ask_for_login()
            self._ask_for(Field.SECRET)
        elif problem.reason is Reason.CLOUD_ADDRESS_INVALID:
            self._refuse(cloud_forms.unusable(self.fields.form))
        elif problem.reason is Reason.SSH_KEY_UNUSABLE:
            self._refuse(f"{describe(problem)} {_('It must have no passphrase.')}")
        else:
            super()._show_problem(problem)

    def _fixes(self, problem: Problem) -> Fixes:
        if problem.reason is not Reason.CLOUD_FOLDER_TAKEN:
            return []
        fixes: Fixes = [(_("Choose another folder"), self._ask_for_folder)]
        if self.way_into_taken_folder:
            fixes.append((self.way_into_taken_folder, self._test_without_writing))
        return fixes

    def _ask_for_folder(self) -> None:
        self._edited()
        self.fields.focus(Field.FOLDER)

    def _test_without_writing(self) -> None:
        self.tests_writing = False
        self.test()

    def _advice(self, location: Cloud, problem: Problem, step: ConnectionStep | None) -> str:
        secret = location.secret or ""
        if problem.reason is Reason.LOGIN_REFUSED and secret != secret.strip():
            return _("The password that you gave begins or ends with a space.")
        if problem.reason is not Reason.CLOUD_FAILING:
            return ""
        if step is ConnectionStep.IDENTIFY:
            return _("This server does not offer https:// at that port.")
        if location.kind is CloudKind.S3:
            return _("Check the endpoint, and the region under “Advanced”.")
        return _("Check the address, and the kind of storage.")


class CloudStep(RemoteStep[Cloud]):
    form: CloudForm

    def __init__(self, bridge: Bridge, goal: Goal, known: Cloud | None = None) -> None:
        """The limits of a `known` cloud can be changed without reaching it."""
        self._untested = known if goal is Goal.MOVE else None
        super().__init__(goal, CloudForm(bridge, goal, known))
        self.heading = _("Edit the storage") if self._untested else _("Which storage?")
        self.form.entered.connect(self.submitted)

    def require_test(self) -> None:
        self._untested = None
        self._show()

    def _address_for(self, typed: Cloud) -> Cloud | None:
        if self.inspection:
            assert isinstance(self.inspection.location, Cloud)
            return self.inspection.location  # It has the secret, and the subfolder if any.
        if (known := self._untested) and not typed.secret:
            limits = replace(
                known, upload_limit=typed.upload_limit, check_budget=typed.check_budget
            )
            return typed if typed == limits else None
        return None

    def _about_backups_here(self) -> list[Message]:
        """Whoever goes on with another computer's backups has been told of them."""
        return super()._about_backups_here() if self.form.tests_writing else []
