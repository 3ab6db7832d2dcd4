"""What Haypile remembers besides plans and history: a typed value for each table and owner.

A plan's or a destination's values are deleted with it. A repository's values can outlast its
destinations: see `forget_unused`.
"""

import contextlib
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from typing import Any, Generic, TypeVar

import sqlalchemy as sa

from app.domain import codec
from app.domain.checks import CheckState
from app.domain.damage import Damage
from app.domain.erase import PendingErase
from app.domain.keys import KeyState
from app.domain.mass_change import Baseline, MassChange
from app.domain.notices import NoticeChoices, NoticeRecord
from app.domain.origin import Origin
from app.domain.parity import ParityState
from app.store import tables
from app.store.database import Database

T = TypeVar("T")

AbsentMounts = tuple[tuple[bytes, datetime], ...]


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


class StateStore:
    def __init__(self, database: Database):
        self._db = database

    def computer_id(self) -> Value[str]:
        """Empty until this computer has started a backup."""
        return Value(self._db, tables.computer_id, str, "")

    def notice_choices(self) -> Value[NoticeChoices]:
        return Value(self._db, tables.notice_choices, NoticeChoices, NoticeChoices())

    def notice_records(self) -> Value[tuple[NoticeRecord, ...]]:
        return Value(self._db, tables.notice_records, tuple[NoticeRecord, ...], ())

    def autostart_chosen(self) -> Value[bool]:
        return Value(self._db, tables.autostart_chosen, bool, False)

    def approved_commands(self, plan_id: str) -> Value[tuple[str, ...]]:
        """The digests of the commands that the user has approved."""
        return Value(self._db, tables.approved_commands, tuple[str, ...], (), plan_id)

    def imported_at(self, plan_id: str) -> Value[datetime | None]:
        """When this computer got the plan. Its `created` may come from another computer."""
        return Value(self._db, tables.imported_at, datetime, None, plan_id)

    def origin(self, plan_id: str) -> Value[Origin]:
        """The computer that a recovered plan came from."""
        return Value(self._db, tables.origin, Origin, Origin(), plan_id)

    def absent_mounts(self, plan_id: str) -> Value[AbsentMounts]:
        """Each absent mount point, with the time of the last backup that had it."""
        return Value(self._db, tables.absent_mounts, AbsentMounts, (), plan_id)

    def mounted_repository(self, plan_id: str) -> Value[str]:
        return Value(self._db, tables.mounted_repository, str, "", plan_id)

    def rotation(self, plan_id: str, repository_id: str) -> Value[int]:
        """Counts scheduled backups, each of which rereads another share of the files."""
        return Value(self._db, tables.rotation, int, 0, plan_id, repository_id)

    def baseline(self, plan_id: str, repository_id: str) -> Value[Baseline | None]:
        return Value(self._db, tables.baseline, Baseline, None, plan_id, repository_id)

    def mass_change(self, plan_id: str, repository_id: str) -> Value[MassChange | None]:
        """A warning that the user has not answered."""
        return Value(self._db, tables.mass_change, MassChange, None, plan_id, repository_id)

    def pending_erase(self, plan_id: str, repository_id: str) -> Value[PendingErase]:
        table = tables.pending_erase
        return Value(self._db, table, PendingErase, PendingErase(), plan_id, repository_id)

    def key(self, repository_id: str) -> Value[KeyState]:
        return Value(self._db, tables.key_state, KeyState, KeyState(), repository_id)

    def check(self, repository_id: str) -> Value[CheckState]:
        return Value(self._db, tables.check_state, CheckState, CheckState(), repository_id)

    def damage(self, repository_id: str) -> Value[Damage]:
        """The known damage, without the names of files: those are kept encrypted elsewhere."""
        return Value(self._db, tables.damage, Damage, Damage(), repository_id)

    def unfinished_repair(self, repository_id: str) -> Value[bool]:
        return Value(self._db, tables.unfinished_repair, bool, False, repository_id)

    def parity(self, repository_id: str) -> Value[ParityState]:
        return Value(self._db, tables.parity_state, ParityState, ParityState(), repository_id)

    def names_in_clear(self, repository_id: str) -> Value[bool]:
        """Whether version 0.1.0 may have left names of stored files in the settings."""
        return Value(self._db, tables.names_in_clear, bool, False, repository_id)

    def forget_unused(self, repository_id: str) -> None:
        """For a repository that no plan has any more. Known damage, an unfinished repair and a
        pending password stay, since they would matter if it were added again."""
        with self._db.writing():
            self.parity(repository_id).set(ParityState())
            if not self.key(repository_id).get().pending:
                self.key(repository_id).set(KeyState())
            if not self.check(repository_id).get().alarm:
                self.check(repository_id).set(CheckState())
                self.damage(repository_id).set(Damage())
