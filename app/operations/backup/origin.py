"""What each backup records about the computer that makes it."""

import os
import secrets
import socket

from app.domain.origin import Origin
from app.domain.plan import Plan
from app.operations.shared.context import Context


def origin_of(context: Context, plan: Plan) -> Origin:
    stored = context.store.state.computer_id()
    # In one transaction, since a plan's first backups start together and must agree on the id.
    computer = stored.get() or stored.update(lambda known: known or secrets.token_hex(8))
    home = os.fsencode(context.folders.home)
    return Origin(computer, socket.gethostname(), home, os.path.realpath(home), plan.destinations)
