"""Parses an address as people type it and as hosts print it: a folder, a server or a cloud.

Every part of an address is held to a short list of characters, so that none can become an
option of ssh, a placeholder of Borg, or a second command in a shell at either end.
"""

import os
import posixpath
import re
import string
from dataclasses import replace

from app.domain.address_parts import (
    MAX_ADDRESS_LENGTH,
    NAME,
    checked_key_file,
    checked_limit,
    is_host,
)
from app.domain.cloud_addresses import check_cloud, is_cloud_address, parse_cloud
from app.domain.errors import HaypileError, Reason
from app.domain.location import Address, Cloud, Folder, Location, Server

_AROUND_A_PASTE = string.whitespace + "\ufeff\u200b\u00a0'\""
_LOGIN = r"(?:(?P<user>[^@:/]*)@)?(?:\[(?P<ipv6>[^\]/]*)\]|(?P<host>[^:/]*))"
_URL = re.compile(rf"(?i:ssh)://{_LOGIN}(?::(?P<port>[0-9]{{1,9}}))?(?P<path>/.*)")
_SHORT = re.compile(rf"{_LOGIN}:(?P<path>.*)")
_LOGIN_AND_PORT = re.compile(rf"(?i:ssh://)?{_LOGIN}(?::(?P<port>[0-9]+))?/?")
_BARE_IPV6 = re.compile(r"[0-9a-fA-F]*(:[0-9a-fA-F.]*){2,}")
_PORT_IN_PATH = re.compile(r"(?P<port>[0-9]{1,5})(?::|(?=/))(?P<path>.+)")
_MEANT_AS_ADDRESS = re.compile(r"(?!\.{0,2}/|~)[^/]*[:@]")
_PROGRAM = re.compile(r"[\w/~.][\w/.+-]{0,500}", re.ASCII)
_NOT_IN_PATH = re.compile(r"[{}\\]|::|:$")


def parse_address(text: str) -> Address:
    """Makes a folder's path absolute. A path with a colon or @ in its first part needs `./`."""
    address = text.strip(_AROUND_A_PASTE)
    if text.lstrip().startswith("file:///"):
        return os.fsencode(os.path.normpath(text.lstrip().removeprefix("file://")))
    if not address or "\0" in address:
        raise HaypileError(Reason.ADDRESS_INVALID, subject=address)
    if is_cloud_address(address):
        return parse_cloud(address)
    if not _MEANT_AS_ADDRESS.match(address):
        return os.fsencode(os.path.abspath(os.path.expanduser(text)))
    if len(address) > MAX_ADDRESS_LENGTH:
        raise HaypileError(Reason.ADDRESS_INVALID, subject=address[:100])
    try:
        return _server(address)
    except HaypileError as error:
        if error.reason is Reason.ADDRESS_INVALID:
            raise HaypileError(Reason.ADDRESS_INVALID, subject=address) from None
        raise


def parse_server(text: str) -> Server:
    if isinstance(address := parse_address(text), Server):
        return address
    raise HaypileError(Reason.ADDRESS_INVALID, subject=text.strip()[:MAX_ADDRESS_LENGTH])


def server_from_fields(host: str, port: str, user: str, folder: str) -> Server:
    """What `host` says of the user, the port or the folder counts, so it may be a whole address."""
    host, port, user, folder = (each.strip(_AROUND_A_PASTE) for each in (host, port, user, folder))
    if _BARE_IPV6.fullmatch(host):
        host = f"[{host}]"
    if not (login := _LOGIN_AND_PORT.fullmatch(host)):
        return parse_server(host)
    user, port = login["user"] or user, login["port"] or port
    name = f"[{login['ipv6']}]" if login["ipv6"] else login["host"]
    typed = f"ssh://{user and user + '@'}{name}{port and ':' + port}{folder and _rooted(folder)}"
    if "/" in user + port or not (match := _URL.fullmatch(typed)):
        raise HaypileError(Reason.ADDRESS_INVALID, subject=typed[:MAX_ADDRESS_LENGTH])
    return _of(match, match["path"], match["port"])


def server_fields(server: Server) -> tuple[str, str, str, str]:
    """The reverse of `server_from_fields`."""
    short = server.path.removeprefix("/./" if server.path.startswith("/./") else "/")
    folder = short if _rooted(short) == server.path else server.path
    return server.host, str(server.port or ""), server.user or "", folder


def check_server(server: Server) -> Server:
    """Raises if the server is invalid. Returns it in its normal form, which is what is stored."""
    is_valid = (
        is_host(server.host)
        and (server.user is None or NAME.fullmatch(server.user))
        and (server.port is None or 0 < server.port < 1 << 16)
        and server.path.startswith("/")
        and server.path.strip("/")
        and server.path.isprintable()
        and len(server.path) <= MAX_ADDRESS_LENGTH
        and not _NOT_IN_PATH.search(server.path.rstrip("/"))
        and ".." not in server.path.split("/")
    )
    if not is_valid:
        raise HaypileError(Reason.ADDRESS_INVALID, subject=server.url[:MAX_ADDRESS_LENGTH])
    program = (server.remote_borg or "").strip() or None
    if program and not _PROGRAM.fullmatch(program):
        raise HaypileError(Reason.REMOTE_BORG_INVALID, subject=program[:MAX_ADDRESS_LENGTH])
    return replace(
        server,
        path=_normal(server.path),
        remote_borg=program,
        upload_limit=checked_limit(server.upload_limit),
        key_file=checked_key_file(server.key_file),
    )


def check_location(location: Location) -> Location:
    """Validates a remote location that was typed, or read from a file or a repository."""
    if isinstance(location, Cloud):
        return check_cloud(location)
    return location if isinstance(location, Folder) else check_server(location)


def _server(address: str) -> Server:
    if match := _URL.fullmatch(address):
        return _of(match, match["path"], match["port"])
    mixed_up = address.lower().startswith("ssh://")
    match = _SHORT.fullmatch(address[len("ssh://") :] if mixed_up else address)
    if not match or not match["path"] or match["path"].startswith("//"):
        raise HaypileError(Reason.ADDRESS_INVALID)
    # To Borg, the 23 in user@host:23/./repo is a folder.
    if misplaced := _PORT_IN_PATH.fullmatch(match["path"]):
        meant = _of(match, _rooted(misplaced["path"]), misplaced["port"])
        raise HaypileError(Reason.ADDRESS_PORT, subject=meant.url)
    if match["path"].isdigit():
        raise HaypileError(Reason.ADDRESS_INVALID)
    return _of(match, _rooted(match["path"]), None)


def _of(login: re.Match[str], path: str, port: str | None) -> Server:
    host = login["ipv6"] or login["host"] or ""
    return check_server(Server(host, path, login["user"], int(port) if port else None))


def _rooted(path: str) -> str:
    if path.startswith("/"):
        return path
    return "/" + path if path.startswith("~") else "/./" + path


def _normal(path: str) -> str:
    plain = posixpath.normpath("/" + path.lstrip("/"))
    return "/." + plain if (path + "/").startswith("/./") else plain
