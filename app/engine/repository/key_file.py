"""The key of a repository that has lost its own, and is read-only, is kept on this computer."""

from pathlib import Path
from typing import Any

from borg.crypto.key import (
    KeyfileKey,
    KeyfileNotFoundError,
    Passphrase,
    PassphraseWrong,
    identify_key,
)
from borg.helpers import Manifest


def key_text(repository: Any) -> bytes | None:
    """The encrypted key in Base64, if Borg's folder of keys has it."""
    try:
        return Path(KeyfileKey(repository).find_key()).read_bytes().partition(b"\n")[2]
    except (KeyfileNotFoundError, FileNotFoundError):
        return None


def key_from_file(repository: Any, password: str | None) -> Any:
    """Borg itself looks there only for a repository that was made with a key file."""
    if not (text := key_text(repository)):
        return None
    manifest = repository.get(Manifest.MANIFEST_ID)
    key = identify_key(manifest)(repository)
    if not key._load(text, Passphrase(password or "")):
        raise PassphraseWrong
    key.init_ciphers(manifest)
    return key
