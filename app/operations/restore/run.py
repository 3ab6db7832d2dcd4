"""Restores files. `start` queues the job, and `_restore` hands the engine its task."""

import contextlib
import os
import shutil
import stat
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from app.catalog.undo_record import UndoRecord
from app.desktop import keyring_files, new_account
from app.desktop.file_manager import FileManager
from app.desktop.folders import COPIES, folder_in_memory, state_unwritable
from app.domain.backup import Backup, Entry
from app.domain.destination import Destination
from app.domain.errors import HaypileError, Problem, Reason, ignoring
from app.domain.events import Job, JobKind
from app.domain.plan import Plan, Role
from app.domain.restore import Pick, RestorePreview, RestoreRequest, RestoreResult
from app.domain.run import NoteKind, RunKind, Totals
from app.jobs.running_job import RunningJob
from app.jobs.tasks import FindAdded, ProtectedPaths, RepoSpec, Restore, RestoreReport
from app.operations.destinations.choice import distance
from app.operations.plans.edit import Plans
from app.operations.restore import layout
from app.operations.restore.mounts import Mounts
from app.operations.restore.preview import preview_restore
from app.operations.restore.undo import Undoing
from app.operations.shared.catalogs import CATALOG_FAULTS, CatalogRebuilder, series_for
from app.operations.shared.history import RunResult
from app.operations.shared.operation import Operation

SECONDS_TO_KEEP_COPIES = 24 * 3600


@dataclass
class Restores(Operation):
    _plans: Plans
    _mounts: Mounts
    _undoing: Undoing

    def preview(self, plan: Plan, repository_id: str, request: RestoreRequest) -> RestorePreview:
        if request.target:
            layout.check_target(request.target, self._protected())
        folders = self._context.folders
        surroundings = self._known_mounts(plan), self._defaults(plan), keyring_files.in_use(folders)
        with self._catalogs.view(plan, repository_id).reading() as reader:
            preview = preview_restore(reader, request, *surroundings)
        # Starting the engine takes a moment, which plain files have no need for.
        if among := tuple(
            p for p in preview.placements if request.exactly or os.path.isdir(p.target)
        ):
            catalog = self._catalogs.local_files(plan.at(repository_id)).catalog
            task = FindAdded(
                catalog, series_for(plan), among, request.target, folders, self._protected()
            )
            job = self._context.jobs.submit(JobKind.OTHER, plan.id, "", lambda job: job.run(task))
            preview.summary.include(job.wait())
        return preview

    def start(self, plan: Plan, repository_id: str, request: RestoreRequest) -> Job[RestoreResult]:
        backups = [pick.backup for pick in request.picks]

        def work(job: RunningJob) -> RestoreResult:
            catalog = CatalogRebuilder(self._catalogs, job, plan, repository_id)
            if catalog.knows(backups):
                result = self._recorded(job, plan, request)
                problem = result.details.run.problem
                if not problem or problem.reason not in CATALOG_FAULTS:
                    return result
            paths = (pick.path for pick in request.picks)
            picks = tuple(map(Pick, catalog.rebuild(backups), paths))
            return self._recorded(job, plan, replace(request, picks=picks))

        return self._context.jobs.submit(JobKind.RESTORE, plan.id, repository_id, work)

    def open_copy(self, plan: Plan, repository_id: str, entry: Entry) -> Job[bytes]:
        """Opens a copy that is kept in memory. A file too large for that is opened in the mount."""

        def work(job: RunningJob) -> bytes:
            catalog = CatalogRebuilder(self._catalogs, job, plan, repository_id)
            if entry.size > _room_for_copies(folder_in_memory(self._context.folders, COPIES)):
                copy = self._mounts.path_in(plan, repository_id, entry.backup, entry.path)
            else:
                copy = catalog.attempt(
                    entry.backup, lambda b: self._copy(job, plan, b, entry.path, entry.size)
                )
            FileManager().open(copy)
            return copy

        return self._context.jobs.submit(JobKind.READ, plan.id, repository_id, work)

    def _recorded(self, job: RunningJob, plan: Plan, request: RestoreRequest) -> RestoreResult:
        paths: list[bytes] = []
        record: UndoRecord | None = None

        def begin_record(repo: RepoSpec) -> UndoRecord | None:
            nonlocal record
            record = self._undoing.begin(plan.id, repo)
            return record

        def work() -> RunResult:
            protected = self._protected()
            if request.target:
                layout.check_target(request.target, protected)
            restored = self._restore(job, plan, request, protected, begin_record)
            paths.extend(restored.paths)
            name = os.fsencode(request.picks[0].backup.name).decode(errors="backslashreplace")
            problem = restored.problem
            if problem and problem.reason is Reason.DESTINATION_ROLLED_BACK:
                problem = self._naming_lacked(job, plan, problem)
            elif not problem and any(note.kind is NoteKind.DAMAGED for note in restored.notes):
                problem = self._unfinished_repair(plan.at(job.activity.repository_id))
            return RunResult(restored.totals, restored.notes, name, problem)

        details = self._history.record(job, RunKind.RESTORE, work)
        self._history.keep_picks(details.run, (pick.path for pick in request.picks if pick.path))
        undoable = self._undoing.end(record) if record else None
        return RestoreResult(details, tuple(paths), undoable)

    def _unfinished_repair(self, destination: Destination) -> Problem | None:
        """Halfway through a repair, even sound data may not be found."""
        if self._check_states.is_mid_repair(destination.repository_id):
            return Problem(Reason.REPAIR_UNFINISHED, destination.address)
        return None

    def _naming_lacked(self, job: RunningJob, plan: Plan, problem: Problem) -> Problem:
        lacked = self._catalogs.lacked_by_older_copy(plan, job.activity.repository_id)
        return replace(problem, detail="\n".join(run.backup_name or "" for run in lacked))

    def _copy(self, job: RunningJob, plan: Plan, backup: Backup, path: bytes, size: int) -> bytes:
        """The copy is read-only, so that nobody saves work in a folder that we clear."""
        copies = folder_in_memory(self._context.folders, COPIES)
        try:
            _make_room(copies, size)
            folder = os.fsencode(tempfile.mkdtemp(dir=copies))
        except OSError as error:
            raise state_unwritable(copies, error) from None
        with job.locked(exclusive=False):
            restored = self._restore(
                job, plan, RestoreRequest((Pick(backup, path),), folder), ProtectedPaths()
            )
        if restored.problem and restored.problem.reason is not Reason.DESTINATION_ROLLED_BACK:
            raise HaypileError.of(restored.problem)
        for note in restored.notes:
            if note.kind is NoteKind.DAMAGED:
                address = plan.at(job.activity.repository_id).address
                raise HaypileError(Reason.REPOSITORY_DAMAGED, address, detail=note.detail)
            if note.kind.is_shortfall:
                raise HaypileError(Reason.OPEN_FAILED, path, detail=note.detail)
        copy = restored.paths[0]
        if stat.S_ISREG(os.lstat(copy).st_mode):
            with contextlib.suppress(PermissionError):  # An immutable file is read-only anyway.
                os.chmod(copy, 0o400)
        return copy

    def _restore(
        self,
        job: RunningJob,
        plan: Plan,
        request: RestoreRequest,
        protected: ProtectedPaths,
        begin_record: Callable[[RepoSpec], UndoRecord | None] = lambda _: None,
    ) -> RestoreReport:
        destination = plan.at(job.activity.repository_id)
        with self._catalogs.view(plan, destination.repository_id).reading() as reader:
            placements, missing, unmounted = layout.lay_out(
                reader, request, self._known_mounts(plan)
            )
        if not placements:
            return RestoreReport(Totals(), tuple(missing), (), None)
        repo = self._access.spec_for_job(job, destination)
        task = Restore(
            repo,
            series_for(plan),
            tuple(placements),
            request.target,
            request.existing,
            protected,
            plan.settings.threads,
            () if request.without_disk else tuple(unmounted),
            self._nearer(job, plan, destination) if request.from_nearest else None,
            exactly=request.exactly,
            replacing=self._defaults(plan) if request.replaces_defaults else frozenset(),
            record=begin_record(repo),
        )
        restored = job.run(task)
        if request.without_disk and unmounted and not (request.target or restored.problem):
            with ignoring(Reason.LOCAL_STATE_UNWRITABLE):
                self._plans.forget_mounts(plan.id, unmounted)
        return replace(restored, notes=(*missing, *restored.notes))

    def _defaults(self, plan: Plan) -> frozenset[bytes]:
        return new_account.default_files(self._context.folders, plan.role is Role.RECOVERED)

    def _known_mounts(self, plan: Plan) -> tuple[bytes, ...]:
        return self._context.store.plans.get(plan.id).source_mounts

    def _nearer(self, job: RunningJob, plan: Plan, than: Destination) -> RepoSpec | None:
        for other in sorted(plan.destinations, key=distance):
            with contextlib.suppress(HaypileError):
                if distance(other) < distance(than) and self._access.find(other):
                    return self._access.spec_for_job(job, other, may_prompt=False)
        return None

    def _protected(self) -> ProtectedPaths:
        # Skip shares that have hung: nothing is restored there, and `realpath` would block.
        answers = self._context.shares.answers
        reachable = [each for each in self._access.repositories() if answers(each, seconds=2)]
        own = (self._context.folders.live_state, reachable)
        return ProtectedPaths(*(frozenset({*each, *map(os.path.realpath, each)}) for each in own))


def _room_for_copies(copies: Path) -> int:
    """A quarter of the runtime folder, which the desktop needs too."""
    return shutil.disk_usage(copies).total // 4


def _make_room(copies: Path, size: int) -> None:
    """Removes earlier copies: those that are old, and as many more as it takes."""
    for old in sorted(copies.iterdir(), key=os.path.getmtime, reverse=True):
        size += sum(file.lstat().st_size for file in old.rglob("*"))
        is_old = old.stat().st_mtime < time.time() - SECONDS_TO_KEEP_COPIES
        if is_old or size > _room_for_copies(copies):
            shutil.rmtree(old, ignore_errors=True)
