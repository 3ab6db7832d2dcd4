"""The recovery sheet's commands, for bash. None holds a secret, or takes one as an argument."""

import os
import shlex

from app.domain.cloud_addresses import rclone_options
from app.domain.destination import Destination
from app.domain.location import Cloud, CloudKind, Server
from app.domain.plan import Plan, Role

_CHARACTERS_A_PIECE = 60
_HOST_KEYS = "download-host-keys"
_SECRET_OPTIONS = {CloudKind.S3: "SECRET_ACCESS_KEY", CloudKind.B2: "KEY"}


def restoring(plan: Plan, destination: Destination) -> list[str]:
    """For a cloud, they follow those of `downloading`."""
    location = destination.location
    ours = "" if plan.role is Role.FOREIGN else f" -a '{plan.id}-*'"
    is_downloaded = isinstance(location, Cloud)
    place = f'"$PWD/{folder_for(destination)}"' if is_downloaded else _quoted(location.address)
    settings = [f"export BORG_REPO={place}"]
    if isinstance(location, Server) and location.remote_borg:
        settings.append(f"export BORG_REMOTE_PATH={_quoted(os.fsencode(location.remote_borg))}")
    if is_downloaded:  # SFTP and SMB cannot replace it in one step.
        settings.append('[ -e "$BORG_REPO/config" ] || cp "$BORG_REPO"/{haypile-,}config')
    return [
        *settings,
        f"newest=$(borg list --short --last 1{ours})",
        'mkdir restored && cd restored && borg extract --sparse "::$newest"',
    ]


def folder_for(destination: Destination) -> str:
    """Named for the repository, or a download could overwrite the files of another one."""
    return f"download-{destination.repository_id[:8]}"


def downloading(cloud: Cloud, into: str) -> list[str]:
    if cloud.kind is CloudKind.RCLONE:
        return [_copy(cloud.host, cloud, into)]
    export, lines = f"export RCLONE_{cloud.kind.upper()}_", []
    options = rclone_options(cloud)
    if cloud.kind is CloudKind.SFTP:
        options["known_hosts_file"] = _HOST_KEYS
        scan = f"ssh-keyscan -p {cloud.port or 22} {_quoted(cloud.host.encode())} > {_HOST_KEYS}"
        lines += [scan, f"ssh-keygen -lf {_HOST_KEYS}"]
    for name, value in options.items():
        if value:
            lines.append(f"{export}{name.upper()}={_quoted(os.fsencode(value))}")
    if cloud.needs_secret:
        lines.append("IFS= read -rsp 'Password or key of the storage: ' secret")
        if cloud.has_buckets:
            lines.append(f'{export}{_SECRET_OPTIONS[cloud.kind]}="$secret"')
        else:
            lines.append(f'{export}PASS=$(printf %s "$secret" | rclone obscure -)')
    return [*lines, _copy(f":{cloud.kind}", cloud, into)]


def _copy(remote: str, cloud: Cloud, into: str) -> str:
    return f"rclone copy -P {_quoted(os.fsencode(f'{remote}:{cloud.path}'))} {into}"


def _quoted(raw: bytes) -> str:
    """Quotes for bash, in pieces that fit the page, and escapes what is ambiguous in print."""
    pieces = (raw[at : at + _CHARACTERS_A_PIECE] for at in range(0, len(raw), _CHARACTERS_A_PIECE))
    return "\\\n".join(map(_piece, pieces))


def _piece(raw: bytes) -> str:
    text = raw.decode("latin-1")
    if text.isascii() and text.isprintable() and "  " not in text:
        return shlex.quote(text)
    plain = (c if "!" <= c <= "~" and c not in "\\'" else f"\\x{ord(c):02x}" for c in text)
    return f"$'{''.join(plain)}'"
