"""Buttons that fix a problem at a destination, and the dialogs that they open.

Adding or editing a destination may end in exporting its key, which may fail and offer fixes again.
To avoid an import cycle, those dialogs are passed the function that they need from here.
"""

from functools import partial

from PySide6.QtWidgets import QWidget

from app.domain.errors import Problem, Reason, Remedy
from app.domain.keys import KEYRING_REASONS
from app.domain.location import Cloud, CloudKind
from app.domain.plan import Plan
from ui.gui.bridge import Bridge
from ui.gui.dialogs.cloud_reasons import IDENTITY_REASONS, LOGIN_REASONS, SETTINGS_REASONS
from ui.gui.dialogs.password import PasswordDialog
from ui.gui.restart import restart
from ui.gui.widgets.buttons import Action
from ui.gui.widgets.dialog import confirm, show_problem
from ui.text.places import told_apart
from ui.text.recovery import ONE_WRITER
from ui.text.translate import _

_MAY_HAVE_MOVED = (
    Reason.DESTINATION_ABSENT,
    Reason.DESTINATION_REPLACED,
    Reason.NOT_A_REPOSITORY,
    Reason.SERVER_UNREACHABLE,
    Reason.SERVER_LACKS_BACKUPS,
)
_SERVER_SETTINGS = (
    Reason.HOST_KEY_UNKNOWN,
    Reason.HOST_KEY_CHANGED,
    Reason.SIGN_IN_REFUSED,
    Reason.SSH_KEY_UNUSABLE,
    Reason.REMOTE_BORG_FAILED,
    Reason.SERVER_PATH_REFUSED,
)


def fixes_for(
    parent: QWidget, bridge: Bridge, plan: Plan, repository_id: str, problem: Problem, retry: Action
) -> list[tuple[str, Action]]:
    """Each ends by calling `retry`. The best comes last."""
    service, arguments = bridge.service, (parent, bridge, plan, repository_id, retry)
    password = (_("Enter password"), lambda: PasswordDialog(*arguments).open())
    find_again = partial(edit_destination, *arguments)
    drives = [one.drive for one in plan.destinations if one.repository_id == repository_id]

    def ask_keyring() -> None:
        ask = partial(service.passwords.ask_keyring, plan.at(repository_id))
        bridge.call(parent, ask, lambda done: done and retry())

    def take_ownership(uuid: str) -> None:
        bridge.call(parent, lambda: service.drives.take_ownership(uuid), lambda _none: retry())

    if for_cloud := _cloud_fixes(*arguments, problem.reason):
        return for_cloud
    match problem.reason:
        case reason if reason in _MAY_HAVE_MOVED:
            return [(_("It has moved…"), find_again), (_("Try again"), retry)]
        case reason if reason in _SERVER_SETTINGS:
            return [(_("Try again"), retry), (_("Edit the server…"), find_again)]
        case reason if reason.needs_password:
            return [password]
        case Reason.KEY_MISSING | Reason.CONFIG_DAMAGED if _has_key(plan, repository_id):
            return [(_("Import key…"), partial(import_key, *arguments))]
        case Reason.KEYRING_LOCKED:
            return [password, (_("Unlock keyring"), ask_keyring)]
        case Reason.KEYRING_REFUSED:
            return [password, (_("Ask the keyring"), ask_keyring)]
        case reason if reason in (*KEYRING_REASONS, Reason.PASSWORD_COMMAND_FAILED):
            return [(_("Try again"), retry), password]
        case Reason.DRIVE_NOT_YOURS if drives and drives[0]:
            return [(_("Take ownership"), partial(take_ownership, drives[0].uuid))]
    usual = [] if problem.reason.remedy is Remedy.FIX else [(_("Try again"), retry)]
    return _confirmed_fixes(*arguments, problem.reason) or usual


def _cloud_fixes(
    parent: QWidget, bridge: Bridge, plan: Plan, repository_id: str, retry: Action, reason: Reason
) -> list[tuple[str, Action]]:
    cloud = plan.at(repository_id).location if plan.has(repository_id) else None
    if not isinstance(cloud, Cloud):
        return []
    again = (_("Try again"), retry)
    edit = partial(edit_destination, parent, bridge, plan, repository_id, retry, reason)
    elsewhere = (
        _("Choose another folder…"),
        partial(_replace_cloud, parent, bridge, plan, repository_id),
    )

    def take_over() -> None:
        work = partial(bridge.service.clouds.take_over, repository_id)
        bridge.save(parent, work, lambda _none: retry())

    if reason in LOGIN_REASONS and cloud.kind is CloudKind.RCLONE:
        return [again]  # Only rclone's own configuration can sign in.
    if reason in LOGIN_REASONS:
        return [*([] if reason is Reason.LOGIN_NEEDED else [again]), (_("Sign in…"), edit)]
    if reason in IDENTITY_REASONS:
        return [again, (_("Check the fingerprint…"), edit)]
    if reason in SETTINGS_REASONS:
        return [again, (_("Edit the destination…"), edit)]
    if reason is Reason.CLOUD_TAKEN_OVER:
        title = _("Take these backups over?")
        ask = partial(confirm, parent, title, ONE_WRITER, _("Take over"), take_over)
        return [(_("Take over…"), ask), elsewhere]
    return [elsewhere] if reason is Reason.CLOUD_FOLDER_TAKEN else []


def _replace_cloud(parent: QWidget, bridge: Bridge, plan: Plan, repository_id: str) -> None:
    from ui.gui.dialogs.add_destination_flow import AddDestinationFlow
    from ui.gui.dialogs.steps.flow import FlowDialog

    flow = AddDestinationFlow(bridge, export_key, plan, replacing=plan.at(repository_id))
    FlowDialog(parent, _("Add a destination"), flow).open()


def _has_key(plan: Plan, repository_id: str) -> bool:
    return any(one.encrypted for one in plan.destinations if one.repository_id == repository_id)


def _confirmed_fixes(
    parent: QWidget, bridge: Bridge, plan: Plan, repository_id: str, retry: Action, reason: Reason
) -> list[tuple[str, Action]]:
    """Ways past a refusal, which only the user can choose."""

    def accept_older_copy() -> None:
        from ui.gui.dialogs.older_copy import offer_older_copy

        offer_older_copy(parent, bridge, plan, repository_id, retry)

    def unlock() -> None:
        job = bridge.service.break_foreign_lock(plan, repository_id)
        bridge.watch(parent, job, lambda _none: retry())

    match reason:
        case Reason.DESTINATION_ROLLED_BACK:
            return [(_("Accept it…"), accept_older_copy)]
        case Reason.DESTINATION_LOCKED:
            text = _("If that computer is still writing there, this can damage the backups.")
            ask = partial(
                confirm,
                parent,
                _("Unlock the backups?"),
                text,
                _("Unlock"),
                unlock,
                destructive=True,
            )
            return [(_("Try again"), retry), (_("Unlock…"), ask)]
        case Reason.LOCAL_STATE_UNWRITABLE if not bridge.service.home_problem:
            return [(_("Try again"), retry), (_("Restore only"), partial(restart, in_scratch=True))]
    return []


def offer_fix(
    parent: QWidget, bridge: Bridge, plan: Plan, repository_id: str, problem: Problem, retry: Action
) -> None:
    """For a failure of something that the user started: shows the cause and its fixes."""
    if problem.reason.needs_password:
        PasswordDialog(parent, bridge, plan, repository_id, retry).open()
    elif problem.reason is not Reason.STOPPED:
        fixes = fixes_for(parent, bridge, plan, repository_id, problem, retry)
        show_problem(parent, problem, fixes, told_apart(plan, repository_id))


def edit_destination(
    parent: QWidget,
    bridge: Bridge,
    plan: Plan,
    repository_id: str,
    done: Action | None = None,
    reason: Reason | None = None,
) -> None:
    from ui.gui.dialogs.edit_destination import EditDestinationFlow
    from ui.gui.dialogs.steps.flow import FlowDialog

    flow = EditDestinationFlow(bridge, export_key, plan, repository_id, reason)
    dialog = FlowDialog(parent, _("Edit a destination"), flow)
    if done:
        dialog.accepted.connect(done)
    dialog.open()


def import_key(
    parent: QWidget, bridge: Bridge, plan: Plan, repository_id: str, done: Action | None = None
) -> None:
    from ui.gui.dialogs.key_import import offer_key_import

    offer_key_import(parent, bridge, plan, repository_id, done)


def export_key(
    parent: QWidget, bridge: Bridge, plan: Plan, repository_id: str, insist: bool = False
) -> None:
    """With `insist`, for an append-only server, it warns before closing with no copy saved."""
    from ui.gui.dialogs.key_export import KeyExportDialog

    KeyExportDialog(parent, bridge, plan, repository_id, insist, fixes_for).open()
