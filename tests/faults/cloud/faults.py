"""What strikes a request to a cloud, or strikes while the proxy holds one."""

import contextlib
import itertools
import re
import shutil
import signal
import threading
import time
from functools import partial

import psutil

from app.domain.errors import Reason
from app.engine.repository.cloud import rclone, storage
from tests.faults import processes
from tests.faults.cloud.computers import SECOND
from tests.faults.cloud.remote import FOLDER

_BROKEN = (Reason.CONNECTION_LOST, Reason.SERVER_UNREACHABLE)
_MISSING = (Reason.SERVER_LACKS_BACKUPS, Reason.CLOUD_PLACE_MISSING, Reason.NOT_A_REPOSITORY)
_S3_ERRORS = {404: "NoSuchKey", 429: "TooManyRequests", 500: "InternalError", 507: "QuotaExceeded"}


def kind_of(request):
    """Its method and the sort of file, which are the same in each run."""
    name = request.path.partition(f"/{FOLDER}")[2]
    return request.method, re.sub(r"(?<=[./])[0-9a-f-]+\b", "", name)


class Fault:
    """`fate` runs on the proxy's threads, and all else on the trial's."""

    causes = ()
    """The reasons that Haypile may give for it. With none, Haypile must overcome it."""
    kills = False
    at_step = False
    """Whether it strikes at a stop point, and not at a request."""

    def __init__(self, trial):
        self.trial, self.is_reached = trial, False
        self._guard, self._seen = threading.Lock(), itertools.count()

    computers = property(lambda self: self.trial.computers)
    remote = property(lambda self: self.computers.remote)
    rng = property(lambda self: self.trial.rng)

    def applies_to(self, operation):
        return True

    def suits(self, request):
        return True

    def aim(self, kind, number):
        self._kind, self._number, self.remote.fate = kind, number, self.fate

    def fate(self, exchange):
        with self._guard:
            is_kind = kind_of(exchange.request) == self._kind and self.suits(exchange.request)
            is_target = is_kind and next(self._seen) == self._number
        if is_target:
            self.hit(exchange)
        elif self.is_reached:
            self.afterwards(exchange)
        else:
            exchange.pass_on()

    def afterwards(self, exchange):
        exchange.pass_on()

    def before_start(self):
        """Runs in the front end, before it can start an engine."""

    def strike(self):
        """Called once it is reached."""

    def undo(self):
        """Called once all processes have ended."""

    def settle(self):
        """Called after the next run. Returns whether the fault went on until now."""
        return False


# What a single request meets.


def drop(fault, exchange):
    pass


def lose_answer(fault, exchange):
    fault.remote.send(exchange.request)


def delay(fault, exchange):
    time.sleep(0.3)  # So that parallel requests overtake it.
    exchange.pass_on()


def duplicate(fault, exchange):
    """The client gets the second answer."""
    fault.remote.send(exchange.request)
    exchange.pass_on()


def cut_upload(fault, exchange):
    with contextlib.suppress(OSError):
        fault.remote.send(exchange.request, fault.rng.uniform(0, 0.99))


def cut_download(fault, exchange):
    exchange.pass_on(fault.rng.uniform(0, 0.99))


def refuse(status, fault, exchange, has_acted=False):
    if has_acted:
        fault.remote.send(exchange.request)
    code = _S3_ERRORS[status]
    body = f"<Error><Code>{code}</Code><Message>{code}</Message></Error>"
    exchange.answer(status, body.encode() if fault.remote.server.top else b"")


def _is_upload(request):
    return request.method == "PUT" and request.size > 0


def _is_download(request):
    return request.method in ("GET", "PROPFIND")


class BadRequest(Fault):
    """If it lasts, it goes on for all requests, or those with that method, or for that file."""

    def __init__(self, trial, harm, causes, suits=None, lasts=False):
        super().__init__(trial)
        self._harm, self._lasts = harm, lasts
        self.suits = suits or self.suits
        # rclone does not tell why a download has failed.
        self.causes = (*causes, Reason.CONNECTION_LOST) if lasts else ()

    def applies_to(self, operation):
        return operation.writes or self.suits is not _is_upload

    def before_start(self):
        if self._lasts:  # rclone waits longer after each failure, and none of them can help.
            rclone._SETTINGS["LOW_LEVEL_RETRIES"] = "1"
            storage._PAUSES = storage._PAUSES_AT_FIRST

    def hit(self, exchange):
        self._first = exchange.request
        self._scope = self.trial.facts["scope"] = self.rng.choice(["all", "method", "path"])
        self.is_reached = True
        self._harm(self, exchange)

    def afterwards(self, exchange):
        request, scope = exchange.request, self._scope
        is_alike = scope == "all" or getattr(request, scope) == getattr(self._first, scope)
        if self._lasts and is_alike and self.suits(request):
            self._harm(self, exchange)
        else:
            exchange.pass_on()

    def undo(self):
        self._lasts = False


class Late(Fault):
    """A change arrives again, or only, long after it was sent."""

    def __init__(self, trial, arrives, is_duplicate=False):
        super().__init__(trial)
        self._arrives, self._is_duplicate = arrives, is_duplicate
        self._request = self._countdown = None

    def applies_to(self, operation):
        return operation.writes

    def suits(self, request):
        return request.is_change and request.method != "MKCOL"

    def hit(self, exchange):
        self.keep(exchange.request)
        self.is_reached = True
        if self._is_duplicate:
            exchange.pass_on()

    def keep(self, request):
        self._request = request
        self._countdown = self.rng.randint(1, 12) if self._arrives == "soon" else None

    def afterwards(self, exchange):
        with self._guard:
            if self._countdown is not None:
                self._countdown -= 1
                if self._countdown < 0:
                    self._arrive()
        exchange.pass_on()

    def undo(self):
        if self._arrives == "in-next-run":
            self._countdown = self.rng.randint(1, 15 if self.remote.server.top else 40)
        elif self._arrives != "after-next-run":
            self._arrive()

    def settle(self):
        self._arrive()
        return self._arrives.endswith("next-run")

    def _arrive(self):
        request, self._request = self._request, None
        if request:
            self.remote.note_late(request)
            self.remote.send(request)


# What happens while a request is held, before or after the server has acted.


class Meanwhile(Fault):
    def hit(self, exchange):
        self._request, self._over = exchange.request, threading.Event()
        self._has_acted = self.trial.facts["acted"] = self.acts_first()
        if self._has_acted:
            self.remote.send(exchange.request)
        self.is_reached = True
        self._over.wait()
        self.release(exchange)

    def acts_first(self):
        return self.rng.random() < 0.5

    def release(self, exchange):
        pass

    def strike(self):
        try:
            self.happen()
        finally:
            if not self.at_step:
                self._over.set()


def _rclones():
    found = []
    for process in processes.descendants():
        with contextlib.suppress(psutil.Error):
            found += [process] if process.name() == "rclone" else []
    return found


class KillAll(Meanwhile):
    """As a power cut does."""

    kills = True

    def happen(self):
        self.computers.reaper.kill_all()


class KillAtStep(KillAll):
    at_step = True


class KillEngine(Meanwhile):
    causes = (Reason.ENGINE_DIED,)

    def happen(self):
        processes.kill(*(each.ppid() for each in _rclones()))


class KillRclone(Meanwhile):
    causes = (Reason.CONNECTION_LOST,)

    def happen(self):
        processes.kill(*(each.pid for each in _rclones()))


class KillAndLate(KillAll, Late):
    """The request is under way when the computer dies."""

    def acts_first(self):
        return False

    def happen(self):
        self.keep(self._request)
        super().happen()


class LoseLocalState(KillAll):
    """The index, the caches, and the encryption counter."""

    def undo(self):
        for folder in (".cache", ".config/borg"):
            shutil.rmtree(self.computers.home() / folder, ignore_errors=True)


class OlderLocalState(KillAll):
    """The home folder goes back to a snapshot from before the run."""

    def applies_to(self, operation):
        return operation.has_rivals and operation.writes

    def undo(self):
        self.computers.put_back_homes(self.trial.operation.template)


class Rival(Meanwhile):
    """A second computer takes over and backs up. Under a reader, it also erases a folder."""

    causes = (
        Reason.CLOUD_TAKEN_OVER,
        Reason.DESTINATION_BUSY,
        Reason.DESTINATION_CHANGED,
        Reason.BACKUP_UNKNOWN,
    )

    def applies_to(self, operation):
        return operation.has_rivals

    def acts_first(self):
        return False

    def release(self, exchange):
        exchange.pass_on()

    def happen(self):
        before, rival = len(self.remote.requests), self._start_rival()

        def has_withdrawn_twice():
            kinds = map(kind_of, self.remote.requests[before:])
            return sum(m == "DELETE" and "lease" in name for m, name in kinds) >= 2

        is_over = (lambda: False) if not self.trial.operation.writes else has_withdrawn_twice
        self.computers.reaper.wait_for(lambda: rival.has_ended or is_over(), "the rival hangs")

    def _start_rival(self):
        erases = not self.trial.operation.writes
        self.trial.operation.erases |= erases

        def work(user):
            user.back_up()
            if erases:
                user.erase()

        self.trial.rival = self.computers.start(work, SECOND)
        return self.trial.rival


class RivalDuringSleep(Rival):
    """This computer sleeps for an hour with a request under way, and its lease expires."""

    _is_awake = False

    def happen(self):
        sleeping = processes.descendants()
        _signal(sleeping, signal.SIGSTOP)
        self.computers.slept.touch()
        rival = self._start_rival()
        self.computers.reaper.wait_for(lambda: rival.has_ended, "the rival hangs")
        self._is_awake = True
        _signal(sleeping, signal.SIGCONT)

    def afterwards(self, exchange):
        """Other uploads may have been under way too. The one that was held must not be repeated."""
        if self._is_awake and exchange.request.path != self._request.path:
            self.remote.note_late(exchange.request)
        exchange.pass_on()

    def undo(self):
        self._is_awake = False

    def release(self, exchange):
        if self.rng.random() < 0.5:  # Otherwise the connection has not lasted.
            self.remote.note_late(exchange.request)
            exchange.pass_on()


class RivalAfterKill(Rival):
    kills = True

    def acts_first(self):
        return self.rng.random() < 0.5

    def release(self, exchange):
        pass

    def happen(self):
        self.computers.reaper.kill_all()

    def undo(self):
        self.computers.slept.touch()
        self._start_rival()


def _signal(receivers, number):
    for process in receivers:
        with contextlib.suppress(psutil.Error):
            process.send_signal(number)


_BUSY = (Reason.CLOUD_BUSY,)
_HARMS = {
    "drop": (drop, _BROKEN),
    "lose-answer": (lose_answer, _BROKEN),
    "duplicate": (duplicate, (Reason.CLOUD_FAILING,)),
    "cut-upload": (cut_upload, _BROKEN, _is_upload),
    "cut-download": (cut_download, _BROKEN, _is_download),
    "429": (partial(refuse, 429), _BUSY),
    "500": (partial(refuse, 500), _BUSY),
    "500-after-acting": (partial(refuse, 500, has_acted=True), _BUSY),
    "404": (partial(refuse, 404), (*_MISSING, Reason.CLOUD_FAILING)),
}
_ARRIVALS = ("soon", "after-run", "in-next-run", "after-next-run")


def _bad_request(harm, causes, suits=None, *, lasts):
    return partial(BadRequest, harm=harm, causes=causes, suits=suits, lasts=lasts)


FAULTS = {
    **{name: _bad_request(*harm, lasts=False) for name, harm in _HARMS.items()},
    **{f"lasting-{name}": _bad_request(*harm, lasts=True) for name, harm in _HARMS.items()},
    "delay": _bad_request(delay, (), lasts=False),
    "full": _bad_request(partial(refuse, 507), [Reason.DESTINATION_FULL], _is_upload, lasts=True),
    **{f"late-{when}": partial(Late, arrives=when) for when in _ARRIVALS},
    **{f"again-{when}": partial(Late, arrives=when, is_duplicate=True) for when in _ARRIVALS},
    **{f"kill-late-{when}": partial(KillAndLate, arrives=when) for when in _ARRIVALS[2:]},
    "kill-all": KillAll,
    "kill-at-step": KillAtStep,
    "kill-engine": KillEngine,
    "kill-rclone": KillRclone,
    "lose-local-state": LoseLocalState,
    "older-local-state": OlderLocalState,
    "rival": Rival,
    "rival-during-sleep": RivalDuringSleep,
    "rival-after-kill": RivalAfterKill,
}
