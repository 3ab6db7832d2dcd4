"""Calls that may never return, such as those into a share whose server is gone.

Such a call can be neither interrupted nor joined, so it runs on a daemon thread.
"""

import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")

TIMEOUT_SECONDS = 10.0


def in_background(call: Callable[[], T]) -> Future[T]:
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(call())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


class HangGuard:
    """Remembers what has hung, so that only the first caller waits for the timeout."""

    def __init__(self) -> None:
        self._oldest: dict[Hashable, tuple[Future[Any], float]] = {}

    def call(self, key: Hashable, call: Callable[[], T], seconds: float | None = None) -> T:
        """Raises TimeoutError if this call, or an earlier one with that key, takes too long."""
        now, seconds = time.monotonic(), seconds or TIMEOUT_SECONDS
        earlier, began = self._oldest.get(key, (None, now))
        is_waiting = earlier is not None and not earlier.done()
        if is_waiting and now - began >= seconds:
            raise TimeoutError
        future = in_background(call)
        if not is_waiting:
            self._oldest[key] = future, now
        return future.result(seconds)
