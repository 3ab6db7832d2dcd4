"""The signals that ask a command to end."""

import signal
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from types import FrameType

import click

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
STOPPED, LEFT_UNDONE = "haypile.stopped", "haypile.left-undone"


@contextmanager
def handling(
    numbers: Iterable[signal.Signals], handler: Callable[[int, FrameType | None], object]
) -> Iterator[None]:
    """Installs the handler, except for signals that are ignored, as under nohup."""
    before = {
        number: signal.signal(number, handler)
        for number in numbers
        if signal.getsignal(number) is not signal.SIG_IGN
    }
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)


def was_stopped() -> bool:
    """After a Ctrl-C the command reports what it did, and begins nothing new."""
    return STOPPED in stop_flags()


def left_undone() -> bool:
    return LEFT_UNDONE in stop_flags()


def stop_flags() -> dict[str, object]:
    return click.get_current_context().meta
