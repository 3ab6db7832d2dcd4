"""Faults that only a server can have."""

import contextlib
import os
import signal

from app.domain.errors import Reason
from tests.faults import processes
from tests.faults.faults import Fault
from tests.faults.stop_points import CHILD, WORKER


class ServerFault(Fault):
    roles = CHILD + WORKER
    causes = (Reason.CONNECTION_LOST, Reason.SERVER_UNREACHABLE, Reason.REMOTE_BORG_FAILED)

    def applies_at(self, is_server):
        return is_server


class CutConnection(ServerFault):
    def strike(self, front_end, stop_point):
        processes.kill(*(sessions := self.computer.server.sessions()))
        return bool(sessions)


class KillServer(ServerFault):
    def strike(self, front_end, stop_point):
        processes.kill(*(borgs := self.computer.server.borgs()))
        return bool(borgs)


class FreezeAndStop(ServerFault):
    """Borg on the server hangs while sshd lives, and the user presses Ctrl-C once."""

    causes = (Reason.STOPPED,)

    def strike(self, front_end, stop_point):
        if not (borgs := self.computer.server.borgs()):
            return False
        _send(signal.SIGSTOP, borgs)
        stop_point.release()
        _send(signal.SIGINT, [front_end.process_id])
        self.computer.reaper.wait_for(lambda: front_end.has_ended, "Stop does not end it")
        _send(signal.SIGCONT, borgs)
        return True


def _send(number, process_ids):
    for process_id in process_ids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(process_id, number)
