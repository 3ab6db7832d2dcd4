"""Setting up a cloud: testing the connection, trusting its server, and signing in again."""

import re
import shutil
from dataclasses import replace

from app.domain.cloud_addresses import check_cloud
from app.domain.connection import ConnectionReport, ConnectionStep, HostKey, RcloneRemote
from app.domain.errors import HaypileError, Problem, Reason, ignoring
from app.domain.events import PlansChanged
from app.domain.keys import KEYRING_REASONS
from app.domain.location import Cloud, CloudKind
from app.jobs.process import EngineProcess
from app.jobs.tasks import ListRemotes, RepoSpec, TryWriting
from app.locations import cloud_identity
from app.operations.destinations import inspection
from app.operations.shared.computer import computer_id
from app.operations.shared.context import Context

_STEPS = {
    Reason.RCLONE_MISSING: ConnectionStep.REACH,
    Reason.RCLONE_MISCONFIGURED: ConnectionStep.REACH,
    Reason.RCLONE_REMOTE_UNKNOWN: ConnectionStep.REACH,
    Reason.SERVER_UNREACHABLE: ConnectionStep.REACH,
    Reason.CONNECTION_LOST: ConnectionStep.REACH,
    Reason.CLOUD_BUSY: ConnectionStep.REACH,
    Reason.CERTIFICATE_UNKNOWN: ConnectionStep.IDENTIFY,
    Reason.CERTIFICATE_INVALID: ConnectionStep.IDENTIFY,
    Reason.HOST_KEY_UNKNOWN: ConnectionStep.IDENTIFY,
    Reason.HOST_KEY_CHANGED: ConnectionStep.IDENTIFY,
    Reason.SSH_KEY_UNUSABLE: ConnectionStep.SIGN_IN,
    Reason.LOGIN_NEEDED: ConnectionStep.SIGN_IN,
    Reason.LOGIN_REFUSED: ConnectionStep.SIGN_IN,
    Reason.LOGIN_EXPIRED: ConnectionStep.SIGN_IN,
    **dict.fromkeys(KEYRING_REASONS, ConnectionStep.SIGN_IN),
}
_NO_TLS = re.compile("HTTP response to HTTPS|not look like a TLS handshake")
_CAN_BE_TRUSTED = (Reason.CERTIFICATE_UNKNOWN, Reason.HOST_KEY_UNKNOWN, Reason.HOST_KEY_CHANGED)


class Clouds:
    def __init__(self, context: Context):
        self._context = context

    def has_rclone(self) -> bool:
        return shutil.which("rclone") is not None

    def remotes(self) -> tuple[RcloneRemote, ...]:
        """Those in the user's own configuration. None of them is contacted."""
        return EngineProcess(ListRemotes()).run()

    def signed_in(self, cloud: Cloud) -> Cloud:
        """Adds the stored secret of its account, unless it has one. Raises LOGIN_NEEDED."""
        return self._context.secrets.signed_in(cloud)

    def test(self, cloud: Cloud, for_writing: bool = True) -> ConnectionReport:
        """Leaves nothing behind. The location in the report has the secret: use that one next."""
        cloud = check_cloud(cloud)
        try:
            found = inspection.inspect(self.signed_in(cloud))
        except HaypileError as error:
            return self._failure(cloud, error.problem)
        if not for_writing:
            return ConnectionReport(found)
        try:
            if found.writer and found.writer != computer_id(self._context.store):
                raise HaypileError(Reason.CLOUD_FOLDER_TAKEN, found.address)
            repo = RepoSpec(found.location, "", False, self._context.folders, None)
            EngineProcess(TryWriting(repo)).run()
        except HaypileError as error:
            return ConnectionReport(None, ConnectionStep.WRITE, error.problem)
        return ConnectionReport(found)

    def trust(self, cloud: Cloud, key: HostKey) -> None:
        cloud_identity.trust(check_cloud(cloud), key, self._context.folders)

    def sign_in(self, plan_id: str, repository_id: str, secret: str) -> None:
        """Tests a new password or key for a destination's account, and then stores it."""
        destination = self._context.store.plans.get(plan_id).at(repository_id)
        assert isinstance(destination.location, Cloud)
        inspection.inspect(cloud := replace(destination.location, secret=secret))
        self._context.secrets.keep_login(cloud, destination.password_storage)
        self._context.publish(PlansChanged())

    def take_over(self, repository_id: str) -> None:
        """The answer to CLOUD_TAKEN_OVER. The next backup makes this computer the writer."""
        self._context.store.state.takes_over(repository_id).set(True)

    def _failure(self, cloud: Cloud, problem: Problem) -> ConnectionReport:
        key = None
        if problem.reason in _CAN_BE_TRUSTED:
            with ignoring(Reason.SERVER_UNREACHABLE):
                key = cloud_identity.presented(self._server_behind(cloud))
        if key:
            problem = replace(problem, subject=key.fingerprint)
            if self._knew_server(cloud):
                problem = replace(problem, reason=Reason.HOST_KEY_CHANGED)
        step = _STEPS.get(problem.reason, ConnectionStep.OPEN)
        if _NO_TLS.search(problem.detail):
            step = ConnectionStep.IDENTIFY
        return ConnectionReport(None, step, problem, key)

    def _knew_server(self, cloud: Cloud) -> bool:
        """Whether it had an identity here before, which the user or an authority vouched for."""
        store = self._context.store
        return cloud_identity.file_for(cloud, self._context.folders).exists() or any(
            isinstance(each.location, Cloud)
            and each.location.account == cloud.account
            and store.runs.last_backup(plan.id, each.repository_id)
            for plan, each in store.plans.destinations()
        )

    def _server_behind(self, cloud: Cloud) -> Cloud:
        for remote in self.remotes() if cloud.kind is CloudKind.RCLONE else ():
            if remote.name == cloud.host and remote.unverified_server:
                host, port = remote.unverified_server
                return Cloud(CloudKind.SFTP, host, cloud.path, port=port)
        return cloud
