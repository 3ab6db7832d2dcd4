"""Drives a plan in a cloud, and asks stock Borg about a download of it."""

import os
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

from app.domain.destination import PasswordStorage
from app.domain.plan import Selection, Settings
from app.domain.run import Outcome
from tests.support import stock
from tests.support.plans import PlanDriver
from tests.support.trees import snapshot
from tests.support.waiting import TIMEOUT


class CloudDriver(PlanDriver):
    """Its `repository` is the download, which `download` brings up to date."""

    def __init__(self, service, server, source, scratch):
        super().__init__(service, scratch / "download", source)
        self.server = server

    @property
    def files(self):
        """The repository as it lies on the server's disk."""
        return self.server.root / "Backups"

    def create(self, place=None, encrypt=True, segment_size=None, name="Home", **options):
        settings = Settings(name, Selection((os.fsencode(self.source),)), threads=2, **options)
        places = [place or self.server.place()]
        self.plan = self.service.plans.create(
            settings, places, None, PasswordStorage.FILE, encrypt, segment_size
        )
        self.id = self.plan.destinations[0].repository_id
        return self

    def connect(self, place=None):
        """Recovers the plan, as a new computer does."""
        place = place or self.server.place()
        (self.plan,) = self.service.recovery.connect(place, None, PasswordStorage.FILE)
        self.id = self.plan.destinations[0].repository_id
        self.refresh()
        return self

    def segments(self):
        return sorted(self.files.glob("data/*/*"), key=lambda path: int(path.name))

    def check(self, full=True):
        (job,) = self.service.checks.start(self.plan, self.id, full=full)
        return job.wait(TIMEOUT)

    def repair(self, accepted=None):
        return self.service.repairs.start(self.plan, self.id, accepted).wait(TIMEOUT)

    def failure(self):
        """The reason why a backup fails."""
        return self.back_up(Outcome.FAILED).run.problem.reason

    def relocate(self, **changes):
        """Changes the location's settings."""
        self.service.destinations.change(
            self.plan.id,
            self.id,
            lambda old: replace(old, location=replace(old.location, **changes)),
        )
        self.plan = self.service.plans.get(self.plan.id)

    def download(self):
        return self.server.download(self.repository)

    def lose_local_copy(self):
        shutil.rmtree(self.folders.cloud_cache(self.id))

    def assert_restores_itself(self):
        target = Path(tempfile.mkdtemp(dir=self.scratch))
        self.restore(self.source, to=target)
        assert snapshot(target / self.source.name) == snapshot(self.source)

    def assert_whole(self):
        """Haypile restores the newest backup, and so does stock Borg from a download."""
        self.assert_restores_itself()
        self.download()
        self.borg("check", program=stock.BORG_1_2)
        self.download()  # That check has written an index.
        self.assert_sound()
        self.assert_restores()
