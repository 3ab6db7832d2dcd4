"""Keeps two computers from writing at once. Plain storage has no lock, so each writes an empty
file, lists the folder, and withdraws if it finds another's."""

import contextlib
import random
import secrets
import threading
import time
from collections.abc import Callable
from datetime import datetime, timedelta

from app.domain.errors import HaypileError, Reason
from app.engine.repository.cloud import gaps
from app.engine.repository.cloud.listing import Listing
from app.engine.repository.cloud.storage import Storage

LEASE, WRITER = "haypile-lease-1.", "haypile-writer-1."
"""How the names begin. The 1 is the version of this protocol."""
EXPIRY = timedelta(minutes=10)
_SECONDS_BETWEEN_RENEWALS, _SECONDS_TRUSTED = 120, 150
_SECONDS_TO_SHOW = (0.5, 1, 2, 4, 8)
"""Some stores list a new file only after a while."""
_SECONDS_FOR_A_RIVAL_TO_SHOW = 1


def writers(listing: Listing) -> list[str]:
    """The computer that backs up there. A take-over that was cut short leaves two."""
    return [name.removeprefix(WRITER) for name in listing.starting_with(WRITER)]


class Lease:
    def __init__(self, storage: Storage, computer: str):
        self._storage, self._computer = storage, computer
        self._own = f"{LEASE}{computer}."
        self._name = ""
        self._written: list[str] = []
        """Each name is written once, so that no late request can remove a later lease."""
        self._guard, self._released = threading.Lock(), threading.Event()
        self._confirmed, self._is_lost = 0.0, False
        self.index: int | None = None
        """The newest index that we know of. Whoever removes our lease leaves a newer one."""
        self.follows_crash = False
        """Whether it replaced a dead lease, whose last uploads may still arrive."""

    def acquire(self, top: Listing, wait: Callable[[], None]) -> Listing:
        """Returns a listing of everything, made while holding it. This computer must be sure that
        none of its own processes is writing."""
        is_anothers = bool(set(writers(top)) - {self._computer})
        while not (listing := self._try_to_acquire(is_anothers)):
            self._remove(self._written)
            for _ in range(random.randint(2, 8)):  # At random, or two could withdraw for ever.
                wait()
                time.sleep(1)
        self.index, self._storage.before_change = listing.index, self._before_change
        threading.Thread(target=self._keep_renewing, daemon=True).start()
        return listing

    def require_held(self) -> None:
        """Call before each commit, and before deleting."""
        self.require_recent()
        with self._guard:
            self._check()

    def require_recent(self) -> None:
        """Costs nothing, unless the computer has slept or a renewal has failed."""
        with self._guard:
            if self._is_lost or _now() - self._confirmed > _SECONDS_TRUSTED:
                self._renew()

    def become_writer(self, listing: Listing) -> None:
        if self._computer not in writers(listing):
            self._storage.write(WRITER + self._computer, b"")
        for other in set(writers(listing)) - {self._computer}:
            self._storage.delete(WRITER + other)

    def abandon(self) -> None:
        """Leaves it there, so that the next writer knows that uploads may still arrive."""
        self._released.set()

    def release(self) -> None:
        """The work is done or has failed, whatever happens here. A lease that stays expires."""
        self.abandon()
        with self._guard, contextlib.suppress(HaypileError):
            self._remove(self._written)

    def _try_to_acquire(self, is_anothers: bool) -> Listing | None:
        self._confirmed, self._name = _now(), self._write_new()
        time.sleep(_SECONDS_FOR_A_RIVAL_TO_SHOW if is_anothers else 0)
        listing = self._listing_with(self._name, self._confirmed, deep=True)
        if listing and (others := self._others(listing)):
            now = listing.files[self._name].time
            if not all(self._is_dead(name, listing, now) for name in others):
                return None
            self.follows_crash = True
            if gaps.DUE not in listing.files:  # This run may end without writing.
                self._storage.write(gaps.DUE, b"")
            for name in others:
                self._storage.delete(name)
            # Their owner may have woken, and written, since the first listing.
            listing = self._listing_with(self._name, self._confirmed, deep=True)
        return listing if listing and not self._others(listing) else None

    def _before_change(self, name: str) -> None:
        if not name.startswith(LEASE):
            self.require_recent()

    def _write_new(self) -> str:
        self._written.append(name := self._own + secrets.token_hex(8))
        self._storage.write(name, b"", confirms=False)
        return name

    def _remove(self, names: list[str]) -> None:
        for name in [*names]:
            self._storage.delete(name)
            self._written.remove(name)

    def _listing_with(self, name: str, written: float, deep: bool = False) -> Listing | None:
        """None if it was written so long ago that a rival may have removed it."""
        for pause in (0, *_SECONDS_TO_SHOW):
            time.sleep(pause)
            if (listing := self._storage.list(deep=deep)) and name in listing.files:
                return listing
            if _now() - written > EXPIRY.total_seconds():
                return None
        detail = "a file that was just written is not listed"
        raise HaypileError(Reason.CLOUD_FAILING, self._storage.cloud.address, detail=detail)

    def _others(self, listing: Listing) -> list[str]:
        return [name for name in listing.starting_with(LEASE) if name != self._name]

    def _is_dead(self, name: str, listing: Listing, now: datetime) -> bool:
        """Where the store takes a file's time from the computer, that may be far ahead."""
        return name.startswith(self._own) or abs(now - listing.files[name].time) > EXPIRY

    def _check(self, listing: Listing | None = None) -> None:
        """Another's lease beside ours is no threat: its owner sees ours, and withdraws."""
        if not self._is_lost:
            if (listing := listing or self._storage.list()) is None:
                raise HaypileError(Reason.SERVER_LACKS_BACKUPS, self._storage.cloud.address)
            is_overtaken = (listing.index or 0) > (self.index or 0)
            self._is_lost = is_overtaken or self._name not in listing.files
        if self._is_lost:
            detail = "another computer took the lease"
            raise HaypileError(Reason.DESTINATION_BUSY, self._storage.cloud.address, detail=detail)

    def _renew(self) -> None:
        """It holds if the old name is still there beside the new one, which any rival must see."""
        listing = None
        while not (listing or self._is_lost):
            began, name = _now(), self._write_new()
            listing = self._listing_with(name, began)
        self._check(listing)
        self._confirmed, self._name = began, name
        self._remove(self._written[:-1])

    def _keep_renewing(self) -> None:
        while not self._released.wait(_SECONDS_BETWEEN_RENEWALS):
            with self._guard, contextlib.suppress(HaypileError):  # The next upload finds out.
                if not self._released.is_set():
                    self._renew()


def _now() -> float:
    """Unlike the monotonic clock, this one counts sleep."""
    return time.clock_gettime(time.CLOCK_BOOTTIME)
