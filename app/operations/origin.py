"""What each backup records about the computer that makes it."""

import os
import secrets
import socket

from app.borg.locks import RepositoryLock
from app.model.origin import Origin
from app.model.plan import Plan
from app.operations.context import Context

_COMPUTER = "computer"


def computer_id(context: Context) -> str:
    """Empty until this computer has started a backup."""
    return context.store.preferences.get(_COMPUTER, str, "")


def origin_of(context: Context, plan: Plan) -> Origin:
    # A plan's first backups start at the same moment, and must agree on the id.
    with RepositoryLock(context.folders.lock(_COMPUTER)).held(True, lambda: None):
        if not (computer := computer_id(context)):
            computer = secrets.token_hex(8)
            context.store.preferences.set(_COMPUTER, computer)
    home = os.fsencode(context.folders.home)
    return Origin(computer, socket.gethostname(), home, os.path.realpath(home), plan.destinations)
