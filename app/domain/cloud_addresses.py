"""Parses and validates the address of storage that rclone reaches.

A location may come from a repository or a file. It becomes a fixed set of rclone's options, none of
which runs a command, and no part of it can add an option or name another kind of remote.
"""

import contextlib
import os
import posixpath
import re
from dataclasses import replace
from urllib.parse import parse_qs, unquote, urlsplit

from app.domain.address_parts import MAX_ADDRESS_LENGTH, checked_key_file, checked_limit, is_host
from app.domain.errors import HaypileError, Reason
from app.domain.location import DEFAULT_CHECK_BUDGET, Cloud, CloudKind

NEXTCLOUD_FILES = "remote.php/webdav"
"""Unlike `dav/files/USER`, it needs no user id, which is often not what people sign in with."""

_RCLONE = "rclone:"
_SCHEMES = {
    "https": (CloudKind.WEBDAV, False),
    "http": (CloudKind.WEBDAV, True),
    "davs": (CloudKind.WEBDAV, False),
    "dav": (CloudKind.WEBDAV, True),
    "s3": (CloudKind.S3, False),
    "s3+http": (CloudKind.S3, True),
    "b2": (CloudKind.B2, False),
    "sftp": (CloudKind.SFTP, False),
    "smb": (CloudKind.SMB, False),
}
_REMOTE = re.compile(r"\w[\w.+@ -]{0,250}(?<! )")
_REGION = re.compile(r"[\w-]{0,60}", re.ASCII)
_REGION_IN_HOST = re.compile(r"(?:^|\.)s3[.-]([a-z]{2,}-[a-z\d-]+)\.")
_PASSWORD = re.compile(r"(?s)(://[^:/@]*):.*@")
_MAX_USER_LENGTH = 300


def is_cloud_address(text: str) -> bool:
    scheme, separator, _ = text.partition("://")
    return text.startswith((_RCLONE, "\\\\")) or bool(separator and scheme.lower() in _SCHEMES)


def parse_cloud(text: str) -> Cloud:
    """The login may be missing, since the address of a known destination need not have it."""
    with contextlib.suppress(ValueError, KeyError):
        if len(text) <= MAX_ADDRESS_LENGTH:
            cloud = _parsed(text)
            budget = None if cloud.kind is CloudKind.SMB else DEFAULT_CHECK_BUDGET
            return check_cloud(replace(cloud, check_budget=budget))
    raise HaypileError(Reason.CLOUD_ADDRESS_INVALID, subject=_PASSWORD.sub(r"\1:…@", text)[:200])


def check_cloud(cloud: Cloud) -> Cloud:
    """Raises if it is invalid. Returns it in its normal form, which is what is stored."""
    kind, path = cloud.kind, _normal(cloud.path)
    if kind not in (CloudKind.SFTP, CloudKind.RCLONE):
        path = path.lstrip("/")
    needs_path = cloud.has_buckets or kind is CloudKind.SMB
    is_valid = (
        _has_valid_host(cloud)
        and (cloud.port is None or 0 < cloud.port < 1 << 16)
        and cloud.user.isprintable()
        and len(cloud.user) <= _MAX_USER_LENGTH
        and cloud.path.isprintable()
        and len(path) <= MAX_ADDRESS_LENGTH
        and ".." not in cloud.path.split("/")
        and (path or not needs_path)
        and _REGION.fullmatch(cloud.region)
        and (cloud.check_budget is None or 0 <= cloud.check_budget < 1 << 63)
    )
    if not is_valid:
        raise HaypileError(Reason.CLOUD_ADDRESS_INVALID, subject=cloud.url[:200])
    key_file = checked_key_file(cloud.key_file) if kind is CloudKind.SFTP else None
    limit = checked_limit(cloud.upload_limit)
    return replace(cloud, path=path, key_file=key_file, upload_limit=limit)


def region_of(cloud: Cloud) -> str:
    """Most providers have it in their host's name, as in s3.eu-central-1.example.com."""
    named = _REGION_IN_HOST.search(cloud.host)
    return cloud.region or (named[1] if named else "")


def rclone_options(cloud: Cloud) -> dict[str, str]:
    """The server and the account as rclone names them, without the secret. Not for RCLONE."""
    url = f"{'http' if cloud.plain_http else 'https'}://{cloud.server}"
    host = {"host": f"[{cloud.host}]" if ":" in cloud.host else cloud.host}
    host |= {"port": str(cloud.port)} if cloud.port else {}
    match cloud.kind:
        case CloudKind.WEBDAV:
            return {"url": url, "user": cloud.user}
        case CloudKind.S3:
            return {
                "provider": "AWS" if cloud.host.endswith(".amazonaws.com") else "Other",
                "endpoint": url,
                "region": region_of(cloud),
                "access_key_id": cloud.user,
            }
        case CloudKind.B2:
            return {"account": cloud.user}
        case CloudKind.SFTP:
            key = {"key_file": os.fsdecode(cloud.key_file)} if cloud.key_file else {}
            return {**host, "user": cloud.user, **key}
    domain, _, user = cloud.user.rpartition("\\")
    return {**host, "user": user, "domain": domain}


def _parsed(text: str) -> Cloud:
    if text.startswith(_RCLONE):
        remote, path = text.removeprefix(_RCLONE).split(":", 1)
        return Cloud(CloudKind.RCLONE, remote, path)
    if text.startswith("\\\\"):
        host, _, path = text[2:].replace("\\", "/").partition("/")
        return Cloud(CloudKind.SMB, host, path)
    url = urlsplit(text)
    kind, is_plain = _SCHEMES[url.scheme]
    query = parse_qs(url.query, strict_parsing=True)
    (region,) = query.pop("region", [""]) if kind is CloudKind.S3 else [""]
    if url.password is not None or query or url.fragment:
        raise ValueError("it has more than a place")
    user, path = unquote(url.username or ""), unquote(url.path, errors="strict")
    if kind is CloudKind.B2:  # Its bucket stands where a host would, and keeps its case.
        return Cloud(kind, "", url.netloc.rpartition("@")[2] + path, user)
    if kind is CloudKind.SFTP:
        path = re.sub(r"^/~(/+|$)", "", path)
    return Cloud(kind, url.hostname or "", path, user, url.port, is_plain, region)


def _has_valid_host(cloud: Cloud) -> bool:
    if cloud.kind is CloudKind.RCLONE:
        return _REMOTE.fullmatch(cloud.host) is not None
    return not cloud.host if cloud.kind is CloudKind.B2 else is_host(cloud.host)


def _normal(path: str) -> str:
    plain = posixpath.normpath("/" + path.lstrip("/"))
    return plain if path.startswith("/") else plain[1:]
