"""What Haypile remembers besides plans and history: a typed value for each table and owner.

A plan's or a destination's values are deleted with it. A repository's values can outlast its
destinations: see `forget_unused`.
"""

import contextlib
import sqlite3
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any, Generic, TypeVar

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
from app.store.columns import from_json, insert, select, to_json
from app.store.database import Database

T = TypeVar("T")

PLAN, DESTINATION, REPOSITORY = ("plan_id",), ("plan_id", "repository_id"), ("repository_id",)
"""The key columns of each kind of owner."""

_AbsentMounts = tuple[tuple[bytes, datetime], ...]
_Digests = tuple[str, ...]
_Records = tuple[NoticeRecord, ...]


class Value(Generic[T]):
    """One row. The default value is stored as no row."""

    def __init__(self, database: Database, state: "_State[T]", *owner: str):
        self._database, self._state, self._ids = database, state, owner
        self._owner: dict[str, object] = dict(zip(state.keys, owner, strict=True))
        self._row = f"{state.table} WHERE 1" + "".join(f" AND {key} = ?" for key in state.keys)

    def get(self) -> T:
        with self._database.reading_unchecked() as connection:
            rows = select(connection, f"SELECT value FROM {self._row}", *self._ids)
            value: T = from_json(rows[0][0], self._state.kind) if rows else self._state.default
            return value

    def set(self, value: T) -> None:
        with self._database.writing() as connection:
            connection.execute(f"DELETE FROM {self._row}", self._ids)
            if value != self._state.default:
                with contextlib.suppress(sqlite3.IntegrityError):  # Its owner was just removed.
                    insert(connection, self._state.table, self._owner | {"value": to_json(value)})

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
        self.table, self.keys, self.kind, self.default = table, keys, kind, default

    def __get__(self, store: "StateStore", _: type) -> Callable[..., Value[T]]:
        return partial(Value, store._db, self)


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
