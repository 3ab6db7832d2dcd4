"""Keeps decoders between requests, and ends those that nobody has needed for a while."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from app.decoder.client import Decoder

IDLE_SECONDS = 20.0


class Decoders:
    def __init__(self, idle_seconds: float = IDLE_SECONDS):
        self._idle_seconds = idle_seconds
        self._lock = threading.Lock()
        self._idle: dict[Decoder, threading.Timer] = {}
        self._lent: set[Decoder] = set()

    @contextmanager
    def borrow(self) -> Iterator[Decoder]:
        """Never waits, so a file that hangs one holds up no other. Callers bound their number."""
        with self._lock:
            if self._idle:
                decoder, ending = self._idle.popitem()
                ending.cancel()
            else:
                decoder = Decoder()
            self._lent.add(decoder)
        try:
            yield decoder
        finally:
            ending = threading.Timer(self._idle_seconds, self._end_idle, [decoder])
            ending.daemon = True
            with self._lock:
                self._lent.discard(decoder)
                self._idle[decoder] = ending
            ending.start()

    def close(self) -> None:
        with self._lock:
            decoders = [*self._idle, *self._lent]
            while self._idle:
                self._idle.popitem()[1].cancel()
        for decoder in decoders:
            decoder.close()

    def _end_idle(self, decoder: Decoder) -> None:
        with self._lock:
            if self._idle.get(decoder) is not threading.current_thread():
                return
            del self._idle[decoder]
        decoder.close()
