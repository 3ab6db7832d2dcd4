"""Helps to damage a repository and to repair it."""

import os
import random
from dataclasses import replace
from itertools import pairwise

from app.locations.parity_folder import ParityFolder
from tests.support import damage
from tests.support.plans import PlanDriver
from tests.support.segments import counter_ranges
from tests.support.trees import snapshot


class RepairDriver(PlanDriver):
    """Adds the steps that tests of parity and repair repeat."""

    def __init__(self, service, repository, source=None):
        super().__init__(service, repository, source)
        self.parity = ParityFolder(bytes(repository))
        self._random = random.Random(1)

    def set_parity(self, percent):
        self.plan = self.service._context.store.plans.update(
            self.plan.id, lambda now: replace(now, settings=replace(now.settings, parity=percent))
        )

    def write(self, name, size):
        (self.source / name).write_bytes(self._random.randbytes(size))
        return self.source / name

    def wait_for_parity(self):
        return [job.wait() for job in self.service.parity.under_way()]

    def back_up_everywhere(self):
        """Returns the run at the first destination, whatever its outcome."""
        runs = [job.wait().run for job in self.service.backups.start(self.plan)]
        self.wait_for_parity()
        return runs[0]

    def check(self):
        (job,) = self.service.checks.start(self.plan, self.id, full=True)
        return job.wait().damage

    def repair(self, accepted=None):
        result = self.service.repairs.start(self.plan, self.id, accepted).wait()
        self.wait_for_parity()
        return result

    def segments(self):
        return {int(path.name): path.read_bytes() for path in damage.segment_files(self.repository)}

    def covered(self):
        return [each.segment for each in self.parity.sets()]

    def largest(self):
        return max(damage.segment_files(self.repository), key=lambda path: path.stat().st_size)

    def extracted(self, name):
        return snapshot(self.extract(archive=name))

    def assert_repaired(self):
        """Stock Borg finds no damage, the alarm is off, and no counter was used twice."""
        self.borg("check", "--verify-data")
        assert not self.service.checks.state(self.id).alarm
        used = counter_ranges(self.repository)
        assert all(one.stop <= following.start for one, following in pairwise(used))


def overwrite(path, offset, size):
    """Damages the file as a failing disk would, without changing its modification time."""
    before = path.stat()
    with path.open("r+b") as file:
        noise = random.Random(offset).randbytes(size)
        if os.pread(file.fileno(), size, offset) == noise:  # One byte can match by chance.
            noise = bytes(byte ^ 0xFF for byte in noise)
        os.pwrite(file.fileno(), noise, offset)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
