"""What Haypile remembers besides plans and history: a typed value for each table and owner.

A plan's or a destination's values are deleted with it. A repository's values can outlast its
destinations: see `forget_unused`.
"""

import contextlib
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any, Generic, TypeVar

import sqlalchemy as sa

from app.domain import codec
from app.domain.checks import CheckState
from app.domain.damage import Damage
from app.domain.erase import PendingErase
from app.domain.heartbeat import AddressState, Ping
from app.domain.keys import KeyState
from app.domain.mass_change import Baseline, MassChange
from app.domain.notices import NoticeChoices, NoticeRecord
from app.domain.origin import Origin
from app.domain.parity import ParityState
from app.domain.retention import RuleDraft
from app.store.database import Database
from app.store.tables import DESTINATION, PLAN, REPOSITORY, state_table

T = TypeVar("T")

_AbsentMounts = tuple[tuple[bytes, datetime], ...]
_Digests = tuple[str, ...]
_Records = tuple[NoticeRecord, ...]


class Value(Generic[T]):
    """One row. The default value is stored as no row."""

    def __init__(self, database: Database, table: sa.Table, kind: Any, default: T, *owner: str):
        self._database, self._table, self._kind, self._default = database, table, kind, default
        self._owner = dict(zip(table.primary_key.columns.keys(), owner, strict=True))

    def get(self) -> T:
        with self._database.reading_unchecked() as connection:
            row = connection.execute(self._table.select().filter_by(**self._owner)).first()
            return self._default if row is None else codec.decode(row.value, self._kind)

    def set(self, value: T) -> None:
        with self._database.writing() as connection:
            connection.execute(self._table.delete().filter_by(**self._owner))
            if value != self._default:
                with contextlib.suppress(sa.exc.IntegrityError):  # Its owner was just removed.
                    insert = self._table.insert().values(value=codec.encode(value), **self._owner)
                    connection.execute(insert)

    def update(self, change: Callable[[T], T]) -> T:
        """Reads, changes and stores the value in one transaction."""
        with self._database.writing():
            self.set(value := change(self.get()))
        return value

    def change(self, **fields: Any) -> T:
        """Replaces fields of a value that is a dataclass."""
        return self.update(lambda old: replace(old, **fields))  # type: ignore[type-var]


class _State(Generic[T]):
    """Declares a table. Calling the attribute with the owner's ids gives that owner's Value."""

    def __init__(self, table: str, keys: tuple[str, ...], kind: Any, default: T):
        self._declared = state_table(table, keys), kind, default

    def __get__(self, store: "StateStore", _: type) -> Callable[..., Value[T]]:
        return partial(Value, store._db, *self._declared)


class StateStore:
    """A `volatile_` table changes often, and losing it harms no backup. So, like the history, it
    is left out of the checksum and the spare copy."""

    computer_id = _State("computer_id", (), str, "")
    """Empty until this computer has started a backup, or used a cloud."""
    notice_choices = _State("notice_choices", (), NoticeChoices, NoticeChoices())
    notice_records = _State[_Records]("volatile_notice_records", (), _Records, ())
    autostart_chosen = _State("autostart_chosen", (), bool, False)

    approved_commands = _State[_Digests]("approved_commands", PLAN, _Digests, ())
    imported_at = _State[datetime | None]("imported_at", PLAN, datetime, None)
    """When this computer got the plan. Its `created` may come from another computer."""
    origin = _State("origin", PLAN, Origin, Origin())
    """The computer that a recovered plan came from."""
    absent_mounts = _State[_AbsentMounts]("absent_mounts", PLAN, _AbsentMounts, ())
    """Each absent mount point, with the time of the last backup that had it."""
    rule_draft = _State[RuleDraft | None]("volatile_rule_draft", PLAN, RuleDraft, None)
    mounted_repository = _State("volatile_mounted_repository", PLAN, str, "")
    heartbeat_address = _State("heartbeat_address", PLAN, AddressState, AddressState.MISSING)
    """Whether this computer has the address and may use it. The address itself is a secret."""
    last_ping = _State[Ping | None]("volatile_last_ping", PLAN, Ping, None)

    rotation = _State("volatile_rotation", DESTINATION, int, 0)
    """Counts scheduled backups, each of which rereads another share of the files."""
    baseline = _State[Baseline | None]("volatile_baseline", DESTINATION, Baseline, None)
    mass_change = _State[MassChange | None]("mass_change", DESTINATION, MassChange, None)
    """A warning that the user has not answered."""
    pending_erase = _State("pending_erase", DESTINATION, PendingErase, PendingErase())

    key = _State("key_state", REPOSITORY, KeyState, KeyState())
    check = _State("check_state", REPOSITORY, CheckState, CheckState())
    damage = _State("damage", REPOSITORY, Damage, Damage())
    """Without the names of files: those are kept encrypted elsewhere."""
    unfinished_repair = _State("unfinished_repair", REPOSITORY, bool, False)
    parity = _State("volatile_parity_state", REPOSITORY, ParityState, ParityState())
    takes_over = _State("takes_over", REPOSITORY, bool, False)
    """Whether the next backup may take a cloud repository from the computer that writes to it."""
    names_in_clear = _State("names_in_clear", REPOSITORY, bool, False)
    """Whether version 0.1.0 may have left names of stored files in the settings."""

    def __init__(self, database: Database):
        self._db = database

    def forget_unused(self, repository_id: str) -> None:
        """For a repository that no plan has any more. Known damage, an unfinished repair and a
        pending password stay, since they would matter if it were added again."""
        with self._db.writing():
            self.parity(repository_id).set(ParityState())
            self.takes_over(repository_id).set(False)
            if not self.key(repository_id).get().pending:
                self.key(repository_id).set(KeyState())
            if not self.check(repository_id).get().alarm:
                self.check(repository_id).set(CheckState())
                self.damage(repository_id).set(Damage())
