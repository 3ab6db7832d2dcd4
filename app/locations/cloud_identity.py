"""The certificates and SFTP host keys that the user has confirmed, in files that rclone reads.

They stay on this computer: a location from a file or a repository can vouch for no server.
"""

import base64
import hashlib
import ssl
from pathlib import Path

from app.desktop.folders import Folders, write_state
from app.domain.connection import CERTIFICATE, HostKey
from app.domain.errors import HaypileError, Reason
from app.domain.location import Cloud, CloudKind
from app.locations import ssh

_SECONDS_TO_ANSWER = 15
# rclone takes the first of these that the server has, whichever one is on file.
_RCLONE_PREFERS = (
    "ecdsa-sha2-nistp256",
    "ecdsa-sha2-nistp384",
    "ecdsa-sha2-nistp521",
    "ssh-rsa",
    "ssh-ed25519",
)


def file_for(cloud: Cloud, folders: Folders) -> Path:
    """It exists only once the user has confirmed something."""
    ending = {CloudKind.SFTP: "known_hosts", CloudKind.RCLONE: "rclone"}.get(cloud.kind, "pem")
    return folders.trusted / f"{cloud.server.lower()}.{ending}"


def presented(cloud: Cloud) -> HostKey | None:
    """What the server shows now. None where only rclone's own configuration can trust it."""
    if cloud.kind is CloudKind.SFTP:
        return _host_key(cloud)
    return _certificate(cloud) if cloud.kind in (CloudKind.WEBDAV, CloudKind.S3) else None


def trust(cloud: Cloud, key: HostKey, folders: Folders) -> None:
    """Replaces whatever the server had before."""
    write_state(file_for(cloud, folders), f"{key.line}\n".encode())


def _certificate(cloud: Cloud) -> HostKey:
    try:
        pem = ssl.get_server_certificate(
            (cloud.host, cloud.port or 443), timeout=_SECONDS_TO_ANSWER
        )
    except OSError as error:
        raise HaypileError(Reason.SERVER_UNREACHABLE, cloud.address, detail=str(error)) from None
    digest = hashlib.sha256(ssl.PEM_cert_to_DER_cert(pem)).digest()
    return HostKey(CERTIFICATE, "SHA256:" + digest.hex(":").upper(), pem)


def _host_key(cloud: Cloud) -> HostKey | None:
    scan = ssh.run("ssh-keyscan", "-p", str(cloud.port or 22), "--", cloud.host)
    lines = {
        words[1]: words for words in map(str.split, scan.stdout.splitlines()) if len(words) == 3
    }
    if not (words := next((lines[kind] for kind in _RCLONE_PREFERS if kind in lines), None)):
        return None
    digest = hashlib.sha256(base64.b64decode(words[2])).digest()
    kind = words[1].removeprefix("ssh-").partition("-")[0].upper()
    return HostKey(kind, "SHA256:" + base64.b64encode(digest).decode().rstrip("="), " ".join(words))
