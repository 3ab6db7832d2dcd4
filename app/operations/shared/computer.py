"""This computer's id."""

import secrets

from app.store.store import Store


def computer_id(store: Store) -> str:
    stored = store.state.computer_id()
    # In one transaction, since a plan's first backups start together and must agree on the id.
    return stored.get() or stored.update(lambda known: known or secrets.token_hex(8))
