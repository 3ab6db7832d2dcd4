"""Starts rclone for a location, and tells it the remote. Its secret never reaches a file."""

import contextlib
import os
from collections.abc import Iterator

from app.desktop.folders import Folders
from app.domain.cloud_addresses import check_cloud, rclone_options
from app.domain.connection import RcloneRemote
from app.domain.errors import HaypileError, Reason
from app.domain.location import Cloud, CloudKind
from app.engine.repository.cloud.failures import problem_of
from app.engine.repository.cloud.rclone import Rclone, RcloneError
from app.engine.repository.cloud.storage import Storage
from app.engine.runtime.parent import ParentConnection
from app.jobs.tasks import ListRemotes
from app.locations import cloud_identity

_OURS = "haypile"


@contextlib.contextmanager
def connected(cloud: Cloud, folders: Folders) -> Iterator[tuple[Rclone, Storage]]:
    cloud = check_cloud(cloud)
    if cloud.needs_secret and not cloud.secret:
        raise HaypileError(Reason.LOGIN_NEEDED, cloud.address)
    settings = {"BWLIMIT": f"{cloud.upload_limit}B:off"} if cloud.upload_limit else {}
    trusted = str(path) if os.path.exists(path := cloud_identity.file_for(cloud, folders)) else ""
    if trusted and cloud.kind in (CloudKind.WEBDAV, CloudKind.S3):
        settings["CA_CERT"] = trusted
    with contextlib.ExitStack() as stack:
        rclone = stack.enter_context(Rclone(cloud.kind is CloudKind.RCLONE, **settings))
        with _explained(rclone, cloud):
            if cloud.kind is CloudKind.RCLONE:
                remote = _described(rclone, cloud.host)
            else:
                remote = RcloneRemote(_OURS, cloud.kind.value)
                flags = {"obscure": True, "nonInteractive": True}
                options = _options(cloud, trusted)
                rclone.client.call(
                    "config/create", name=_OURS, type=remote.kind, parameters=options, opt=flags
                )
        if remote.unverified_server:
            stack.close()
            settings["SFTP_KNOWN_HOSTS_FILE"] = trusted or os.devnull
            rclone = stack.enter_context(Rclone(True, **settings))
        if not remote.kind:
            raise HaypileError(Reason.RCLONE_REMOTE_UNKNOWN, cloud.address, remote.name)
        yield rclone, Storage(rclone.client, cloud, remote.name, remote.kind)


def list_remotes(task: ListRemotes, parent: ParentConnection) -> tuple[RcloneRemote, ...]:
    with Rclone(own_configuration=True) as rclone, _explained(rclone, None):
        names = sorted(rclone.client.call("config/listremotes")["remotes"] or ())
        return tuple(_described(rclone, name) for name in names)


def _described(rclone: Rclone, name: str) -> RcloneRemote:
    stored = rclone.client.call("config/get", name=name)

    def option(key: str) -> str:  # A remote may also be defined by variables alone.
        return str(os.environ.get(f"RCLONE_CONFIG_{name}_{key}".upper()) or stored.get(key, ""))

    kind, port = option("type"), option("port")
    if kind != "sftp" or option("known_hosts_file") or option("ssh"):
        return RcloneRemote(name, kind)
    return RcloneRemote(name, kind, (option("host"), int(port) if port.isdecimal() else None))


@contextlib.contextmanager
def _explained(rclone: Rclone, cloud: Cloud | None) -> Iterator[None]:
    try:
        yield
    except RcloneError as error:
        raise HaypileError.of(problem_of(rclone.last_words() or str(error), cloud)) from None


def _options(cloud: Cloud, trusted: str) -> dict[str, str]:
    account, secret = rclone_options(cloud), cloud.secret or ""
    match cloud.kind:
        case CloudKind.WEBDAV:
            # As "nextcloud", it would give files our clock's time, and leases need the server's.
            return {**account, "vendor": "other", "pass": secret}
        case CloudKind.S3:
            return {**account, "secret_access_key": secret}
        case CloudKind.B2:
            # Otherwise it only hides what we delete, and goes on charging for it.
            return {**account, "key": secret, "hard_delete": "true"}
        case CloudKind.SFTP:
            return {
                **account,
                **({} if cloud.key_file else {"pass": secret}),
                "known_hosts_file": trusted or os.devnull,
                "set_modtime": "false",
                # It would run commands on the server to find and use a program for checksums.
                "shell_type": "none",
                "disable_hashcheck": "true",
            }
    return {**account, "pass": secret, "domain": account["domain"] or "WORKGROUP"}
