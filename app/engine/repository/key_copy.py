"""Copies of the key for other processes and threads.

A built copy can never encrypt. Only a `Sealer` can, with counters that the writer gave it.
"""

from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

from borg.crypto.key import AESKeyBase, AuthenticatedKeyBase, identify_key

from app.engine.repository.patches import new_cipher


@dataclass(frozen=True)
class KeyCopy:
    kind: type
    secrets: dict[str, Any] = field(repr=False)

    @classmethod
    def for_hashing(cls, key: Any) -> "KeyCopy":
        return cls._of(key, "id_key", "chunk_seed")

    @classmethod
    def for_sealing(cls, key: Any) -> "KeyCopy":
        return cls._of(key, "id_key", "chunk_seed", "enc_key", "enc_hmac_key")

    @classmethod
    def for_decrypting(cls, key: Any) -> "KeyCopy":
        return cls._of(key, "id_key", "enc_key", "enc_hmac_key")

    @classmethod
    def from_stored(cls, type_byte: int, id_key: bytes | None) -> "KeyCopy":
        return cls(identify_key(bytes([type_byte])), {"id_key": id_key})

    @property
    def stored(self) -> tuple[int, bytes | None]:
        """Enough to compute chunk ids, and nothing else."""
        return self.kind.TYPE, self.secrets["id_key"]  # type: ignore[attr-defined]

    @classmethod
    def _of(cls, key: Any, *names: str) -> "KeyCopy":
        return cls(type(key), {name: getattr(key, name, None) for name in names})

    @property
    def overhead(self) -> int:
        """How many bytes storing adds to a compressed chunk."""
        return int(AESKeyBase.PAYLOAD_OVERHEAD if self.encrypts else 1)

    @property
    def encrypts(self) -> bool:
        return issubclass(self.kind, AESKeyBase) and not issubclass(self.kind, AuthenticatedKeyBase)

    def build(self) -> Any:
        key = self.kind(None)
        vars(key).update(self.secrets)
        if self.encrypts and "enc_key" in self.secrets:
            key.cipher = SimpleNamespace(decrypt=new_cipher(key).decrypt)
        return key
