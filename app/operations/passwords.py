"""Takes a password from the user when the stored one is gone or wrong."""

import contextlib
from dataclasses import replace
from functools import partial

from app.borg.child import Child
from app.borg.tasks import Examine, Repo
from app.catalog import local_files
from app.desktop import keyring
from app.errors import HaypileError, Reason, Remedy
from app.events import PlansChanged
from app.model.plan import Destination, PasswordHome
from app.operations.access import Access
from app.operations.context import Context
from app.operations.first_contact import FirstContact


class Passwords:
    def __init__(self, context: Context):
        self._context = context
        self._access = Access(context)

    def supply(
        self, plan_id: str, repository_id: str, password: str | None, home: PasswordHome
    ) -> None:
        """Verify it, then keep it. None moves the password that we have to another home."""
        context = self._context
        destination = context.store.plans.get(plan_id).at(repository_id)
        if not destination.encrypted:
            return
        # The only stored copy is given up only by somebody who knows the password.
        if password is None and home is PasswordHome.NOWHERE:
            password = context.passwords.from_environment()
        elif password is None:
            password = context.passwords.get(destination)
        if password is None:
            raise HaypileError(Reason.PASSWORD_NEEDED, destination.folder)
        if destination.is_unopened:
            FirstContact(context).try_password(destination, password)
        else:
            self._verify(destination, password)
        context.passwords.keep(repository_id, password, home)
        moved = partial(replace, password_home=home)
        for plan in context.store.plans.all():
            context.store.plans.update(plan.id, lambda now: now.changing(repository_id, moved))
        if destination.password_home is PasswordHome.KEYRING and home is not PasswordHome.KEYRING:
            with contextlib.suppress(HaypileError):  # The keyring may be why the user had to type.
                keyring.delete(repository_id)
        context.publish(PlansChanged())

    def _verify(self, destination: Destination, password: str) -> None:
        """While the repository is away, the list of its files can tell."""
        folders, repository_id = self._context.folders, destination.repository_id
        try:
            folder = self._access.reach(destination)
            repo = Repo(folder, repository_id, True, folders, password, destination.server)
            Child(Examine(repo)).run()
        except HaypileError as error:
            if error.reason.remedy is not Remedy.WAIT:
                raise
            if not self._context.local_keys.open_with(destination, password):
                can_tell = local_files.key_path(folders, repository_id).exists()
                wrong = HaypileError(Reason.PASSWORD_WRONG, destination.folder)
                raise (wrong if can_tell else error) from None

    def unlock_keyring(self) -> bool:
        """Waits for the keyring's own dialog."""
        try:
            keyring.unlock(may_prompt=True)
        except HaypileError:
            return False
        self._context.publish(PlansChanged())
        return True
