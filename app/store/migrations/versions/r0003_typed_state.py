"""Moves each kind of value in `preference` to its own table, dropping those of removed plans."""

import json
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_PLAN, _DESTINATION, _REPOSITORY = ("plan_id",), ("plan_id", "repository_id"), ("repository_id",)
_OWNERS: dict[tuple[str, ...], tuple[str, ...]] = {
    _PLAN: ("plan.id",),
    _DESTINATION: ("destination.plan_id", "destination.repository_id"),
}
# The new table, how its old keys began, the ids that followed, and the field to unwrap.
_KINDS: tuple[tuple[str, str, tuple[str, ...], str], ...] = (
    ("computer_id", "computer", (), ""),
    ("notice_choices", "notices", (), ""),
    ("volatile_notice_records", "notices-told", (), "all"),
    ("autostart_chosen", "start-at-login-chosen", (), ""),
    ("approved_commands", "approved commands", _PLAN, "digests"),
    ("imported_at", "imported", _PLAN, ""),
    ("origin", "origin", _PLAN, ""),
    ("absent_mounts", "absent mounts", _PLAN, ""),
    ("volatile_mounted_repository", "mounted", _PLAN, ""),
    ("volatile_rotation", "rotation", _DESTINATION, ""),
    ("volatile_baseline", "checked for mass change", _DESTINATION, ""),
    ("mass_change", "mass change", _DESTINATION, "change"),
    ("pending_erase", "pending erase", _DESTINATION, ""),
    ("key_state", "key", _REPOSITORY, ""),
    ("check_state", "proof", _REPOSITORY, ""),
    ("damage", "damage", _REPOSITORY, ""),
    ("unfinished_repair", "mid-repair", _REPOSITORY, ""),
    ("volatile_parity_state", "parity", _REPOSITORY, ""),
    ("names_in_clear", "names in clear", _REPOSITORY, ""),
)


def upgrade() -> None:
    query = op.get_bind().exec_driver_sql
    rows = query("SELECT key, CAST(value AS TEXT) FROM preference")
    old: dict[str, Any] = {key: json.loads(value) for key, value in rows}
    for erasure in old.get("pending erasures", ()):  # One list for all destinations.
        key = f"pending erase {erasure['plan_id']} {erasure['repository_id']}"
        old.setdefault(key, {"paths": []})["paths"] += erasure["paths"]
    destinations = set(map(tuple, query("SELECT plan_id, repository_id FROM destination")))
    existing = destinations | {pair[:1] for pair in destinations}
    for name, prefix, keys, field in _KINDS:
        table = _create(name, keys)
        for key, value in old.items():
            start, *owner = key.rsplit(" ", len(keys))
            is_orphan = keys in _OWNERS and tuple(owner) not in existing
            if start == prefix and not is_orphan and (value := value[field] if field else value):
                op.execute(
                    table.insert().values(value=value, **dict(zip(keys, owner, strict=True)))
                )
    op.drop_table("preference")


def _create(name: str, keys: tuple[str, ...]) -> sa.Table:
    columns = [sa.Column(key, sa.String, primary_key=True) for key in keys]
    cascade = (
        [sa.ForeignKeyConstraint(keys, _OWNERS[keys], ondelete="CASCADE")]
        if keys in _OWNERS
        else []
    )
    value = sa.Column("value", sa.JSON, nullable=False)
    return op.create_table(name, *columns, value, *cascade, sqlite_with_rowid=not keys)
