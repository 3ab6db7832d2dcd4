"""Takes a password from the user when the stored one is gone or wrong."""

import contextlib
from dataclasses import dataclass, replace
from functools import partial

from app.catalog import local_files
from app.desktop import keyring
from app.domain.destination import Destination, PasswordStorage
from app.domain.errors import HaypileError, Reason, Remedy
from app.domain.events import PlansChanged
from app.jobs.process import EngineProcess
from app.jobs.tasks import ExamineRepository
from app.operations.destinations.imported import ImportedDestinations
from app.operations.shared.operation import Operation
from app.operations.shared.secret_store import heartbeat_name


@dataclass
class Passwords(Operation):
    _imported: ImportedDestinations

    def supply(
        self, plan_id: str, repository_id: str, password: str | None, storage: PasswordStorage
    ) -> None:
        """Tests the password, then stores it. With None, moves the known password to `storage`."""
        context = self._context
        destination = context.store.plans.get(plan_id).at(repository_id)
        if not destination.encrypted:
            return
        # The only stored copy is given up only by somebody who knows the password.
        if password is None and storage is PasswordStorage.NOWHERE:
            password = context.passwords.from_environment()
        elif password is None:
            password = context.passwords.get(destination)
        if password is None:
            raise HaypileError(Reason.PASSWORD_NEEDED, destination.address)
        if destination.is_unopened:
            self._imported.try_password(destination, password)
        else:
            self._verify(destination, password)
        context.passwords.keep(repository_id, password, storage)
        context.store.state.key(repository_id).change(password_given=context.now())
        with contextlib.suppress(HaypileError):  # A cloud's login moves with the password.
            context.secrets.keep_login(context.secrets.signed_in(destination.location), storage)
        if storage is not destination.password_storage:
            for plan in context.store.plans.using(repository_id):
                if plan.settings.heartbeat:
                    context.secrets.move(heartbeat_name(plan.id), storage)
        moved = partial(replace, password_storage=storage)
        context.store.plans.change_destination(repository_id, moved)
        was_in_keyring = destination.password_storage is PasswordStorage.KEYRING
        if was_in_keyring and storage is not PasswordStorage.KEYRING:
            with contextlib.suppress(HaypileError):  # The keyring may be why the user had to type.
                context.passwords.remove_from_keyring(repository_id, may_prompt=True)
        context.publish(PlansChanged())

    def supply_wherever_lacking(
        self, plan_id: str, repository_id: str, password: str, storage: PasswordStorage
    ) -> None:
        """Like `supply`. The plan's other destinations that lack one get it too, if it fits."""
        plan = self._context.store.plans.get(plan_id)
        usual = plan.at(repository_id).password_storage
        self.supply(plan_id, repository_id, password, storage)
        for other in plan.destinations:
            is_alike = other.repository_id != repository_id and other.password_storage is usual
            if is_alike and self._context.passwords.known_good(other) is None:
                with contextlib.suppress(HaypileError):
                    self.supply(plan_id, other.repository_id, password, storage)

    def _verify(self, destination: Destination, password: str) -> None:
        """Tests it on the repository or, while that is absent, on the encrypted catalog."""
        folders, repository_id = self._context.folders, destination.repository_id
        try:
            repo = self._access.spec_without_password(destination, self._access.reach(destination))
            EngineProcess(ExamineRepository(replace(repo, password=password))).run()
        except HaypileError as error:
            if error.reason.remedy is not Remedy.WAIT:
                raise
            if not self._context.local_keys.open_with(destination, password):
                can_tell = local_files.key_path(folders, repository_id).exists()
                wrong = HaypileError(Reason.PASSWORD_WRONG, destination.address)
                raise (wrong if can_tell else error) from None

    def ask_keyring(self, destination: Destination) -> bool:
        """Lets the keyring ask to be unlocked, or for consent, which lasts until Haypile quits."""
        try:
            self._context.passwords.get(destination)
        except HaypileError:
            return False
        self._context.publish(PlansChanged())
        return True

    def unlock_keyring(self) -> bool:
        """Opens the keyring's own dialog, and returns whether the keyring is unlocked."""
        try:
            keyring.unlock(may_prompt=True)
        except HaypileError:
            return False
        self._context.publish(PlansChanged())
        return True
