"""What is remembered about each repository's key."""

from dataclasses import replace
from typing import Any

from app.model.keys import KeyState
from app.operations.context import Context


def key_state(context: Context, repository_id: str) -> KeyState:
    return context.store.preferences.get(f"key {repository_id}", KeyState, KeyState())


def note(context: Context, repository_id: str, **changes: Any) -> None:
    state = replace(key_state(context, repository_id), **changes)
    context.store.preferences.set(f"key {repository_id}", state)
