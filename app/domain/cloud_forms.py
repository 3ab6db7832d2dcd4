"""Turns what is typed or pasted into a cloud's form into a location, and back."""

import re
import string
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from enum import Enum, auto
from urllib.parse import parse_qs, quote, unquote, urlsplit

from app.domain.address_parts import is_host
from app.domain.cloud_addresses import NEXTCLOUD_FILES, check_cloud
from app.domain.errors import HaypileError, Reason, ignoring
from app.domain.location import SUBFOLDER, Cloud, CloudKind


class Form(Enum):
    NEXTCLOUD = auto()
    WEBDAV = auto()
    S3 = auto()
    B2 = auto()
    SFTP = auto()
    SMB = auto()
    RCLONE = auto()

    @property
    def kind(self) -> CloudKind:
        return CloudKind.WEBDAV if self is Form.NEXTCLOUD else CloudKind[self.name]


class Field(Enum):
    ADDRESS = auto()
    TOP = auto()
    """The bucket or the share."""
    FOLDER = auto()
    USER = auto()
    SECRET = auto()
    REGION = auto()


Entries = Mapping[Field, str]

_INVISIBLE = "\r\n\ufeff\u200b"
_SPACE = string.whitespace + _INVISIBLE + "\u00a0"
# The first is assumed where none is typed.
_SCHEMES = {
    CloudKind.WEBDAV: ("https", "http", "davs", "dav", "webdavs", "webdav"),
    CloudKind.S3: ("https", "http", "s3", "s3+http"),
    CloudKind.SFTP: ("sftp", "ssh"),
    CloudKind.SMB: ("smb",),
}
_UNENCRYPTED = ("http", "dav", "webdav", "s3+http")
_WITH_TOP = (Form.S3, Form.B2, Form.SMB)
_AS_FOR_SCP = re.compile(r"([^/:]+):(?!\d+(?:/|$))([^@]*)")
_NEXTCLOUD_DAV = re.compile(r"(.*?/remote\.php/(?:webdav|dav/files/[^/]+))(?:/(.*))?")
# Where Nextcloud's own part of a page's address begins, the surest sign first.
_NEXTCLOUD_PAGES = (
    r"/(index|remote|public|status)\.php(/|$)",
    r"/apps/(files|dashboard)(/|$)",
    r"/(apps/(?!nextcloud)|(login|settings|call|f|s|u)(/|$))",
)


def cloud_from(form: Form, entries: Entries, key_file: bytes | None = None) -> Cloud:
    """A field counts for more than the same part of the address. Raises if it is invalid."""
    typed = {field: text.strip(_SPACE) for field, text in entries.items()}
    cloud, named = _parsed(form, typed.get(Field.ADDRESS, ""))
    parts = defaultdict(str, named | {field: text for field, text in typed.items() if text})
    top, folder = parts[Field.TOP], parts[Field.FOLDER]
    if form is Form.NEXTCLOUD:
        folder = folder.strip("/") or SUBFOLDER.decode()
    elif form is Form.SFTP:
        folder = re.sub(r"^~(/+|$)", "", folder)
    elif form is Form.SMB:
        top, folder = top.replace("\\", "/"), folder.replace("\\", "/")
    elif form is Form.B2:
        top = top.removeprefix("b2://")
    # Unlike a key, a password may begin or end with a space.
    secret = entries.get(Field.SECRET, "").strip(_SPACE if cloud.has_buckets else _INVISIBLE)
    cloud = replace(
        cloud,
        path="/".join(filter(None, (cloud.path, top, folder))),
        user=parts[Field.USER],
        region=parts[Field.REGION],
        key_file=key_file if form is Form.SFTP else None,
    )
    return check_cloud(replace(cloud, secret=secret if secret and cloud.needs_secret else None))


def named_in(form: Form, address: str) -> dict[Field, str]:
    """What an address says that has a field of its own."""
    with ignoring(Reason.CLOUD_ADDRESS_INVALID):
        return _parsed(form, address)[1]
    return {}


def form_of(cloud: Cloud) -> Form:
    dav = _NEXTCLOUD_DAV.fullmatch("/" + cloud.path) if cloud.kind is CloudKind.WEBDAV else None
    return Form.NEXTCLOUD if dav and dav[2] else Form[cloud.kind.name]


def entries_of(cloud: Cloud) -> dict[Field, str]:
    """What gives this location in its form. The secret is left out."""
    form, address, top, folder = form_of(cloud), cloud.server, "", cloud.path
    if form in _WITH_TOP:
        top, _, folder = folder.partition("/")
    if cloud.kind in (CloudKind.WEBDAV, CloudKind.S3):
        address = f"{'http' if cloud.plain_http else 'https'}://{address}"
    if form is Form.NEXTCLOUD and (dav := _NEXTCLOUD_DAV.fullmatch("/" + folder)):
        is_plain = not _nextcloud_page(site := dav[1].removesuffix("/" + NEXTCLOUD_FILES))
        address, folder = address + quote(site if is_plain else dav[1], safe="/@"), dav[2]
    elif form is Form.WEBDAV:
        address, folder = f"{address}/{quote(folder, safe='/@')}", ""
    return {
        Field.ADDRESS: address,
        Field.TOP: top,
        Field.FOLDER: folder,
        Field.USER: cloud.user,
        Field.REGION: cloud.region,
    }


def _parsed(form: Form, address: str) -> tuple[Cloud, dict[Field, str]]:
    """The server, and apart from it the parts that have fields."""
    address = address.strip(_SPACE + "'\"<>")
    if form in (Form.B2, Form.RCLONE):
        return Cloud(form.kind, address, ""), {}
    try:
        url = urlsplit(_as_url(form, address))
        host, port = (url.hostname or "").encode("idna").decode(), url.port
        path, query = unquote(url.path, errors="strict"), parse_qs(url.query)
        if url.scheme not in _SCHEMES[form.kind] or url.password is not None:
            raise ValueError("it is of another kind, or has a password")
    except ValueError:  # The address is not quoted, since it may hold a password.
        raise HaypileError(Reason.CLOUD_ADDRESS_INVALID) from None
    named, fixed = {Field.USER: unquote(url.username or "")}, ""
    if form is Form.NEXTCLOUD:
        fixed, named[Field.FOLDER] = _in_nextcloud(path, query.get("dir", [""])[0])
    elif form is Form.SFTP:
        named[Field.FOLDER] = re.sub(r"^/(~(/+|$)|$)", "", path)
    elif form in _WITH_TOP:
        named[Field.TOP], _, named[Field.FOLDER] = path.strip("/").partition("/")
    else:
        fixed = path
    if form is Form.SMB:
        named[Field.USER] = named[Field.USER].replace(";", "\\")
    return Cloud(form.kind, host, fixed, "", port, url.scheme in _UNENCRYPTED), named


def _as_url(form: Form, address: str) -> str:
    if "://" in address:
        return address
    if ":" in address and is_host(address):
        address = f"[{address}]"
    elif form is Form.SMB:
        server, slash, path = address.replace("\\", "/").lstrip("/").partition("/")
        address = server + slash + quote(path)
    elif form is Form.SFTP and (short := _AS_FOR_SCP.fullmatch(address)) and "[" not in short[1]:
        address = short[1] + quote(short[2] if short[2].startswith("/") else f"/~/{short[2]}")
    return f"{_SCHEMES[form.kind][0]}://{address}"


def _in_nextcloud(path: str, shown_folder: str) -> tuple[str, str]:
    """Where WebDAV has the account's files, and the folder among them."""
    if dav := _NEXTCLOUD_DAV.fullmatch(path):
        return dav[1], (dav[2] or "").strip("/")
    site = path[: page.start()] if (page := _nextcloud_page(path)) else path
    return f"{site}/{NEXTCLOUD_FILES}", shown_folder.strip("/")


def _nextcloud_page(path: str) -> re.Match[str] | None:
    return next(filter(None, (re.search(sign, path) for sign in _NEXTCLOUD_PAGES)), None)
