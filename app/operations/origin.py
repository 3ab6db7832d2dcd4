"""What each backup records about the computer that makes it, and since when it has a plan."""

import os
import secrets
import socket
from datetime import datetime

from app.borg.locks import RepositoryLock
from app.model.origin import Origin
from app.model.plan import Plan
from app.operations.context import Context

_COMPUTER = "computer"


def computer_id(context: Context) -> str:
    """Empty until this computer has started a backup."""
    return context.store.preferences.get(_COMPUTER, str, "")


def note_import(context: Context, plan: Plan) -> None:
    """An export keeps the time at which its plan was first made, on whichever computer."""
    context.store.preferences.set(f"imported {plan.id}", context.now())


def here_since(context: Context, plan: Plan) -> datetime:
    imported = context.store.preferences.get(f"imported {plan.id}", datetime, plan.created)
    return max(imported, plan.created)


def origin_of(context: Context, plan: Plan) -> Origin:
    # A plan's first backups start at the same moment, and must agree on the id.
    with RepositoryLock(context.folders.lock(_COMPUTER)).held(True, lambda: None):
        if not (computer := computer_id(context)):
            computer = secrets.token_hex(8)
            context.store.preferences.set(_COMPUTER, computer)
    home = os.fsencode(context.folders.home)
    return Origin(computer, socket.gethostname(), home, os.path.realpath(home), plan.destinations)
