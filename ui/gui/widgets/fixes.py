"""The fix for a problem at a destination, as buttons."""

from functools import partial

from PySide6.QtWidgets import QWidget

from app.domain.errors import Problem, Reason, Remedy
from app.domain.plan import Plan
from ui.gui.bridge import Bridge
from ui.gui.dialogs.keys.menu import import_key
from ui.gui.widgets.buttons import Action
from ui.gui.widgets.dialogs import show_problem
from ui.gui.widgets.password import ask_password
from ui.text.translate import _

_NEEDS_PASSWORD = (Reason.PASSWORD_NEEDED, Reason.PASSWORD_WRONG)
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
    service = bridge.service
    password = (
        _("Enter password"),
        partial(ask_password, parent, bridge, plan, repository_id, retry),
    )
    drives = [one.drive for one in plan.destinations if one.repository_id == repository_id]

    def unlock() -> None:
        bridge.call(parent, service.passwords.unlock_keyring, lambda done: done and retry())

    def take_ownership(uuid: str) -> None:
        bridge.call(parent, lambda: service.drives.take_ownership(uuid), lambda _none: retry())

    def find_again() -> None:
        from ui.gui.pages.setup.edit_destination import edit_destination

        edit_destination(parent, bridge, plan, repository_id, retry)

    match problem.reason:
        case reason if reason in _MAY_HAVE_MOVED:
            return [(_("It has moved…"), find_again), (_("Try again"), retry)]
        case reason if reason in _SERVER_SETTINGS:
            return [(_("Try again"), retry), (_("Edit the server…"), find_again)]
        case reason if reason in _NEEDS_PASSWORD:
            return [password]
        case Reason.KEY_MISSING:
            return [
                (_("Import key…"), partial(import_key, parent, bridge, plan, repository_id, retry))
            ]
        case Reason.KEYRING_LOCKED:
            return [password, (_("Unlock keyring"), unlock)]
        case Reason.KEYRING_ABSENT | Reason.KEYRING_NOT_STARTED | Reason.PASSWORD_COMMAND_FAILED:
            return [(_("Try again"), retry), password]
        case Reason.DRIVE_NOT_YOURS if drives and drives[0]:
            return [(_("Take ownership"), partial(take_ownership, drives[0].uuid))]
        case reason if reason.remedy is Remedy.FIX:
            return []
    return [(_("Try again"), retry)]


def offer_fix(
    parent: QWidget, bridge: Bridge, plan: Plan, repository_id: str, problem: Problem, retry: Action
) -> None:
    """After something that the user asked for failed: say why, and offer the way forward."""
    if problem.reason in _NEEDS_PASSWORD:
        ask_password(parent, bridge, plan, repository_id, retry)
    elif problem.reason is not Reason.STOPPED:
        fixes = fixes_for(parent, bridge, plan, repository_id, problem, retry)
        show_problem(parent, problem, fixes)
