"""A plan with parity or without, and the steps that its tests repeat."""

import os
import random
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from app.locations.parity_folder import ParityFolder
from tests.support import damage, stock
from tests.support.segments import counter_ranges
from tests.support.trees import snapshot


class Ward:
    def __init__(self, service, plan, source):
        self.service, self.plan, self.source = service, plan, source
        self.id = plan.destinations[0].repository_id
        self.folder = Path(os.fsdecode(plan.destinations[0].address))
        self.parity = ParityFolder(os.fsencode(self.folder))
        self.random = random.Random(1)
        self._extractions = 0

    def set_parity(self, percent):
        self.plan = self.service._context.store.plans.update(
            self.plan.id, lambda now: replace(now, settings=replace(now.settings, parity=percent))
        )

    def write(self, name, size):
        (self.source / name).write_bytes(self.random.randbytes(size))
        return self.source / name

    def settle(self):
        return [job.wait() for job in self.service.parity.under_way()]

    def back_up(self):
        runs = [job.wait().run for job in self.service.backups.start(self.plan)]
        self.settle()
        return runs[0]

    def check(self):
        (job,) = self.service.checks.start(self.plan, self.id, full=True)
        return job.wait().damage

    def repair(self, accepted=None):
        result = self.service.repairs.start(self.plan, self.id, accepted).wait()
        self.settle()
        return result

    def segments(self):
        return {int(path.name): path.read_bytes() for path in damage.segment_files(self.folder)}

    def covered(self):
        return [each.segment for each in self.parity.sets()]

    def largest(self):
        return max(damage.segment_files(self.folder), key=lambda path: path.stat().st_size)

    def extracted(self, name):
        self._extractions += 1
        into = self.source.with_name(f"extracted-{self._extractions}")
        return snapshot(stock.extract(self.folder, name, into, self.source))

    def assert_sound(self):
        stock.borg(self.folder, "check", "--verify-data")
        assert not self.service.checks.state(self.id).alarm
        used = counter_ranges(self.folder)
        assert all(one.stop <= following.start for one, following in pairwise(used))


def overwrite(path, offset, size):
    """As a disk would: the file's time stays."""
    before = path.stat()
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(random.Random(offset).randbytes(size))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
