"""Faults that leave a running process short of memory, descriptors or processes."""

import contextlib
import os
import resource

import psutil

from app.domain.errors import Reason
from tests.faults import processes
from tests.faults.faults import Fault
from tests.support.limits import obey_process_limit


class Shortage(Fault):
    """It strikes the front end or, in the engine, all of its processes."""

    def strike(self, front_end, stop_point):
        held = stop_point.process_id
        for process in processes.descendants():
            with contextlib.suppress(psutil.Error, ProcessLookupError):
                is_fellow = held != front_end.process_id and os.getsid(process.pid) == os.getsid(
                    held
                )
                if process.pid == held or (is_fellow and process.name() != "ssh"):
                    process.rlimit(self.resource, (self.limit_for(process),) * 2)


class FewDescriptors(Shortage):
    resource = resource.RLIMIT_NOFILE
    causes = (Reason.OUT_OF_DESCRIPTORS,)

    def limit_for(self, process):
        return process.num_fds() + self.rng.choice([-2, -1, 0, 1, 3])


class LittleMemory(Shortage):
    resource = resource.RLIMIT_AS
    # A thread needs room for its stack, and some libraries abort when an allocation fails.
    causes = (Reason.OUT_OF_MEMORY, Reason.OUT_OF_PROCESSES, Reason.ENGINE_DIED)

    def limit_for(self, process):
        return process.memory_info().vms + self.rng.choice([0, 1 << 18, 1 << 20, 1 << 23])


class NoProcesses(Shortage):
    resource = resource.RLIMIT_NPROC
    causes = (Reason.OUT_OF_PROCESSES,)
    before_start = staticmethod(obey_process_limit)

    def applies_at(self, is_server):
        return not is_server  # ssh would take the other user's keys for insecure.

    def limit_for(self, process):
        return 1
