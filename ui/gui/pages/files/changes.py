"""Changes to a plan's selection, as functions of its settings."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, Literal

from app.domain.plan import Settings

Change = Callable[[Settings], Settings]
SaveSettings = Callable[..., None]
"""Takes fields of `Settings` as keywords."""
ListField = Literal["sources", "excluded_paths", "patterns", "presets"]


def selecting(**fields: Any) -> Change:
    return lambda settings: replace(settings, selection=replace(settings.selection, **fields))


def adding(field: ListField, values: Iterable[object]) -> Change:
    added = tuple(values)

    def change(settings: Settings) -> Settings:
        merged = tuple(dict.fromkeys(getattr(settings.selection, field) + added))
        return selecting(**{field: merged})(settings)

    return change


def removing(field: ListField, values: Iterable[object]) -> Change:
    removed = set(values)

    def change(settings: Settings) -> Settings:
        kept = tuple(one for one in getattr(settings.selection, field) if one not in removed)
        return selecting(**{field: kept})(settings)

    return change


def excluding(paths: Iterable[bytes]) -> Change:
    return adding("excluded_paths", paths)
