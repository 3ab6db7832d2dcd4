"""The state of the system keyring."""

from enum import StrEnum


class KeyringState(StrEnum):
    READY = "ready"
    LOCKED = "locked"
    ABSENT = "absent"
