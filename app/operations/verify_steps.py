"""The steps of one check. Each keeps what it has achieved, so it can be stopped and run again."""

import os
import shutil
from dataclasses import replace
from functools import cached_property, partial

from app.borg.tasks import Repo
from app.borg.verify_tasks import Check, Reached, Tried, TryRestore
from app.catalog import database
from app.desktop.folders import folder_in_memory
from app.errors import HaypileError, Reason
from app.jobs import RunningJob
from app.model.archive import series_of
from app.model.damage import Damage, Harm, HarmedFiles
from app.model.plan import Destination, Plan
from app.model.proof import Position, Proof
from app.model.run import Totals
from app.operations.access import Access, series_for
from app.operations.context import Context
from app.operations.parity_config import damaged_config
from app.operations.rebuild import CATALOG_FAULTS
from app.operations.verify_findings import Findings
from app.operations.verify_turns import Turns


class Steps:
    def __init__(self, context: Context, job: RunningJob, plan: Plan, destination: Destination):
        self._context, self._job, self._plan = context, job, plan
        self._destination, self._id = destination, destination.repository_id
        self._access, self._findings = Access(context), Findings(context)
        self._seconds_used = 0.0
        self._has_begun = False
        self.totals = Totals()

    def read_all(self, turns: Turns) -> None:
        if self._has_begun:
            self.read_on(None, turns)
        else:
            self._read(turns, Proof(), None)

    def read_on(self, seconds: float | None, turns: Turns) -> None:
        proof = self._findings.proof(self._id)
        is_finished = self._has_begun and not proof.round_began
        self._read(turns, None if is_finished else proof, seconds)

    def read_again(self, turns: Turns, doubts: Damage | None = None) -> None:
        """Only the damage that is known."""
        self._read(turns, None, None, doubts)

    def try_restore(self, turns: Turns) -> None:
        damage = self._findings.damage(self._id)
        if damage.index or damage.forbids_opening:
            return  # Borg would change the repository on opening it.
        doubts, failure = None, HaypileError(Reason.REPOSITORY_DAMAGED, self._destination.folder)
        try:
            try:
                tried = self._try_restore(turns)
            except HaypileError as error:
                if error.reason not in CATALOG_FAULTS:
                    raise
                tried = self._try_restore(turns)
            known = set(damage.chunks)
            if news := [each for file in tried.doubted if known.isdisjoint(file) for each in file]:
                doubts = Damage(chunks=tuple(news))
        except HaypileError as error:
            if error.reason is not Reason.REPOSITORY_DAMAGED:
                raise
            doubts, failure = Damage(is_traced=False), error
        if doubts and (doubts.chunks or not damage.needs_repair):
            turns.take(partial(self.read_again, doubts=doubts))
            if not self._findings.damage(self._id).needs_repair:
                raise failure

    @cached_property
    def _repo(self) -> Repo:
        return self._access.repo_for(self._job, self._destination)

    def _read(
        self,
        turns: Turns,
        round_: Proof | None,
        seconds: float | None,
        doubts: Damage | None = None,
    ) -> None:
        """`round_` tells where to go on."""
        known = self._findings.damage(self._id)
        if self._job.unless_stopped(partial(damaged_config, self._destination)):
            self._findings.keep_damage(self._id, replace(known, config=True))
            return
        suspected = known.joined(doubts) if doubts else known
        if doubts:
            suspected = replace(suspected, is_traced=False)
        began = (round_ and round_.round_began) or self._context.now()
        seconds_before, size_before = self._seconds_used, self.totals.size

        def advance(reached: Reached, proof: Proof) -> Proof:
            if round_ is None or reached.position is None:
                fresh = replace(proof, position=Position(), share_read=0, seconds_spent=0)
                return replace(fresh, round_began=None, all_read=self._context.now())
            spent = round_.seconds_spent + reached.seconds
            proof = replace(proof, position=reached.position, share_read=reached.share)
            return replace(proof, round_began=began, seconds_spent=spent)

        def hear(message: object) -> bool:
            if isinstance(message, Reached):
                self._has_begun = True
                self._seconds_used = seconds_before + message.seconds
                self.totals = replace(self.totals, size=size_before + message.size)
                self._findings.change_proof(self._id, partial(advance, message))
            return turns.is_wanted()

        start, threads = round_.position if round_ else None, self._plan.settings.threads
        task = Check(
            self._repo, suspected, start, seconds, seconds_before, threads, self._job.scheduled
        )
        found = self._job.run(task, hear)
        # The damage first: were we to die in between, the data would only be read again.
        if not (found.was_stopped and doubts):
            differing = tuple(each for each in known.files if each.harm is Harm.DIFFERENT)
            others = tuple(each for each in found.damage.files if each.harm is not Harm.DIFFERENT)
            self._findings.keep_damage(self._id, replace(found.damage, files=others + differing))
        hear(found.reached)
        if found.was_stopped:
            raise HaypileError(Reason.STOPPED)

    def _try_restore(self, turns: Turns) -> Tried:
        turns.take(self._refresh_catalog, locked=False)
        return turns.take(self._restore_sample)

    def _refresh_catalog(self, _turns: Turns) -> None:
        if not self._access.refresh_catalog(self._job, self._plan, self._destination, True):
            raise HaypileError(Reason.STOPPED)

    def _restore_sample(self, turns: Turns) -> Tried:
        folders, series = self._context.folders, series_for(self._plan)
        damage = self._findings.damage(self._id)
        earlier = [
            each
            for each in damage.files
            if each.harm is Harm.DIFFERENT and series_of(each.backups[0]) == series
        ]
        scratch = folder_in_memory(folders, f"test-restore-{self._id}")
        include = tuple(path for each in earlier for path in each.paths)
        task = TryRestore(self._repo, series, os.fsencode(scratch), include, self._job.scheduled)
        try:
            tried = self._job.run(task, turns.is_wanted)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
        self.totals = replace(self.totals, files=tried.restored, files_read=tried.compared)
        files = [each for each in damage.files if each not in earlier]
        if tried.different:
            files.append(HarmedFiles(Harm.DIFFERENT, (tried.backup_name,), tried.different))
            # Timestamps have misled us, so the next backup must trust none.
            database.discard(self._repo.local.seen(self._plan.id).path)
        elif tried.restored and not tried.doubted:
            now = self._context.now()
            self._findings.change_proof(self._id, lambda proof: replace(proof, restored=now))
        self._findings.keep_damage(self._id, replace(damage, files=tuple(files)))
        return tried
