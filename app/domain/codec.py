"""Converts values to JSON and back, for the settings, exports and archive comments."""

from dataclasses import replace
from datetime import datetime, time
from typing import Any, TypeVar

import cattrs
from cattrs.gen import make_dict_structure_fn, make_dict_unstructure_fn

from app.domain.destination import Destination, PasswordStorage
from app.domain.destination_choices import check_choices
from app.domain.errors import Reason, ignoring
from app.domain.location import Cloud, DriveFolder, Folder, Server
from app.domain.schedule import Schedule
from app.domain.values import frozen

T = TypeVar("T")

_converter = cattrs.Converter()
# Bytes that are not UTF-8 become lone surrogates, which `json` writes as escapes.
_converter.register_unstructure_hook(bytes, lambda raw: raw.decode("utf-8", "surrogateescape"))
_converter.register_structure_hook(bytes, lambda text, _: text.encode("utf-8", "surrogateescape"))
_converter.register_unstructure_hook(datetime, datetime.isoformat)
_converter.register_structure_hook(datetime, lambda text, _: datetime.fromisoformat(text))
_converter.register_unstructure_hook(time, time.isoformat)
_converter.register_structure_hook(time, lambda text, _: time.fromisoformat(text))

_WITHOUT_SECRET = {"secret": cattrs.override(omit=True)}
_converter.register_unstructure_hook(
    Cloud,
    make_dict_unstructure_fn(Cloud, _converter, **_WITHOUT_SECRET),  # type: ignore[arg-type]
)
_converter.register_structure_hook(
    Cloud,
    make_dict_structure_fn(Cloud, _converter, **_WITHOUT_SECRET),  # type: ignore[arg-type]
)

DECODING_ERRORS = (cattrs.BaseValidationError, ValueError, TypeError, AttributeError, KeyError)


def encode(value: object) -> Any:
    return _converter.unstructure(value)


def decode(data: object, kind: type[T]) -> T:
    return _converter.structure(data, kind)


@frozen
class _StoredDrive:
    uuid: str
    label: str
    relative_path: bytes


@frozen
class _StoredDestination:
    """A destination in the format that 0.1.0 stored, with a field for each kind of location."""

    repository_id: str
    folder: bytes
    encrypted: bool
    password_home: PasswordStorage = PasswordStorage.KEYRING
    drive: _StoredDrive | None = None
    eject_after_backup: bool = False
    server: Server | None = None
    added: datetime | None = None
    cloud: Cloud | None = None
    nickname: str = ""
    schedule: Schedule | None = None


@_converter.register_unstructure_hook
def _encode_destination(it: Destination) -> Any:
    on = it.drive
    drive = _StoredDrive(on.uuid, on.label, on.relative_path) if on else None
    server = it.location if isinstance(it.location, Server) else None
    cloud = it.location if isinstance(it.location, Cloud) else None
    head = it.repository_id, it.address, it.encrypted, it.password_storage
    stored = _StoredDestination(*head, drive, it.eject_after_backup, server, it.added, cloud)
    return encode(replace(stored, nickname=it.nickname, schedule=it.schedule))


@_converter.register_structure_hook
def _decode_destination(data: object, _: type) -> Destination:
    it = decode(data, _StoredDestination)
    folder = DriveFolder(it.folder, **vars(it.drive)) if it.drive else Folder(it.folder)
    rest = it.encrypted, it.password_home, it.eject_after_backup, it.added
    plain = Destination(it.repository_id, it.server or it.cloud or folder, *rest)
    # These may come from a repository, whose backups must open even so.
    with ignoring(Reason.NICKNAME_INVALID, Reason.SCHEDULE_INVALID):
        return check_choices(replace(plain, nickname=it.nickname, schedule=it.schedule))
    return plain
