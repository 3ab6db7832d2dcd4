"""The changes that the engine makes to Borg before it touches a repository."""

import _hashlib
import contextlib
import functools
import getpass
import hmac
import os
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import borg.crypto.key
import borg.helpers.fs
import borg.logger
from borg.crypto import low_level
from borg.crypto.key import AESKeyBase, Passphrase

from app.engine.repository.nonce import LeapingNonceManager
from app.shortages import write_error

BORG_UMASK = 0o077


class _TwoCiphers:
    """Decrypting moves a cipher's counter. With a single cipher, as in Borg itself, a read
    between two writes makes the second write reuse counters, which breaks the encryption."""

    def __init__(self, encrypting: Any, decrypting: Any):
        self._encrypting = encrypting
        self.encrypt = encrypting.encrypt
        self.next_iv = encrypting.next_iv
        self.block_count = encrypting.block_count
        self.decrypt = decrypting.decrypt

    def __getattr__(self, name: str) -> Any:
        return getattr(self._encrypting, name)


def new_cipher(key: Any) -> Any:
    return key.CIPHERSUITE(
        mac_key=key.enc_hmac_key, enc_key=key.enc_key, header_len=1, aad_offset=1
    )


@functools.lru_cache(8)
def _keyed(key: bytes, name: str) -> _hashlib.HMAC:
    return _hashlib.hmac_new(key, digestmod=name)  # What `hmac.new` wraps in Python.


def _digest(key: bytes, message: Any, name: str) -> bytes:
    """Equal to `hmac.digest`, but reuses the key setup, which costs more than a small file."""
    mac = _keyed(key, name).copy()
    mac.update(message)
    return mac.digest()


# On import, because workers are forked before `apply`.
low_level.hmac = SimpleNamespace(**vars(hmac) | {"digest": _digest})

_init_ciphers = AESKeyBase.init_ciphers


def _init_two_ciphers(key: Any, manifest_data: bytes | None = None) -> None:
    _init_ciphers(key, manifest_data)
    key.cipher = _TwoCiphers(key.cipher, new_cipher(key))


def _ensure_dir(path: str) -> None:
    """Reading needs none of Borg's folders, and a write into a missing one says why it fails."""
    with contextlib.suppress(OSError):
        os.makedirs(path, exist_ok=True)


_tam_required_file = borg.crypto.key.tam_required_file


def _tam_marker(repository: Any) -> str:
    """Borg makes this file whenever it loads a signed manifest, and fails if it cannot."""
    path = Path(_tam_required_file(repository))
    return str(path) if os.path.exists(path) or not write_error(path.parent, 1) else os.devnull


def apply(password: str | None) -> None:
    borg.helpers.fs.ensure_dir = _ensure_dir
    borg.crypto.key.tam_required_file = _tam_marker
    borg.crypto.key.NonceManager = LeapingNonceManager
    AESKeyBase.init_ciphers = _init_two_ciphers
    # Borg's BORG_PASSPHRASE_FD can be read only once, and loses trailing line breaks.
    Passphrase.env_passphrase = classmethod(lambda cls, default=None: cls(password or ""))
    borg.logger.configured = True
    try:
        getpass.getuser()
    except (KeyError, OSError):  # A user without a name, as in a container. Archives record one.
        os.environ["BORG_USERNAME"] = str(os.getuid())
    os.umask(BORG_UMASK)
    # Borg need not ask these two questions: we compare the repository's id and key type ourselves.
    os.environ["BORG_RELOCATED_REPO_ACCESS_IS_OK"] = "yes"
    os.environ["BORG_UNKNOWN_UNENCRYPTED_REPO_ACCESS_IS_OK"] = "yes"
