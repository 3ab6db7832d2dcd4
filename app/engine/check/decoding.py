"""Authenticates and unpacks a stored chunk, on any thread or process."""

import threading

import zstandard
from borg.crypto.low_level import CryptoError
from borg.helpers import Error, Manifest

from app.engine.repository.compression import Decompression
from app.engine.repository.key_copy import KeyCopy


class UnreadableError(Exception):
    """A chunk is damaged or missing."""


class Decoder(threading.local):
    def __init__(self, key: KeyCopy):
        self._key = key.build()
        self._decompression = Decompression()

    def decode(self, chunk_id: bytes, stored: bytes | memoryview) -> bytes | memoryview:
        try:
            payload = self._key.decrypt(chunk_id, stored, decompress=False)
            data = self._decompression.decompress(payload)
            if chunk_id != Manifest.MANIFEST_ID:
                self._key.assert_id(chunk_id, data)
        except (Error, CryptoError, zstandard.ZstdError, ValueError, IndexError) as error:
            raise UnreadableError(f"chunk {chunk_id.hex()}: {error}") from None
        return data

    def accepts(self, chunk_id: bytes, stored: bytes | memoryview) -> bool:
        try:
            self.decode(chunk_id, stored)
        except UnreadableError:
            return False
        return True
