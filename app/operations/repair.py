"""Repairs a destination, least harmful first.

Parity puts the repository's files back as they were. Then lost chunks are stored again, from the
source or another destination. Borg's own repair clears the damage away last, and gives up only
what the user has seen and accepted. Each step may be cut off and run again.
"""

import contextlib
from dataclasses import replace
from functools import partial
from typing import Any

from app.borg.repair_tasks import Outlook, Rebuild, Refill, UseParity
from app.borg.tasks import Repo
from app.desktop.sleep import holding_off_sleep
from app.errors import HaypileError, Problem, Reason
from app.events import Job, JobKind
from app.jobs import RunningJob
from app.model.damage import Damage, Harm
from app.model.plan import Destination, Plan
from app.model.repair import Loss, Repaired
from app.model.run import FileNote, NoteKind, RunKind, Totals
from app.operations.access import Access
from app.operations.context import Context
from app.operations.history import Achieved, History
from app.operations.parity_config import damaged_config
from app.operations.verify import Checks
from app.operations.verify_findings import Findings

_MAX_NOTES = 1000


class Repairs:
    def __init__(self, context: Context):
        self._context = context

    def start(self, plan: Plan, repository_id: str, accepted: Loss | None = None) -> Job[Repaired]:
        """`accepted` is the `at_stake` of an earlier result. A failure is part of the result."""
        work = partial(self._work, plan=plan, accepted=accepted or Loss())
        return self._context.jobs.submit(JobKind.REPAIR, plan.id, repository_id, work)

    def _work(self, job: RunningJob, plan: Plan, accepted: Loss) -> Repaired:
        repair = _Repair(self._context, job, plan, plan.at(job.activity.repository_id), accepted)
        with holding_off_sleep():
            details = History(self._context).recording(job, RunKind.REPAIR, repair.run)
        result = repair.result
        return result if result.at_stake else replace(result, problem=details.run.problem)


class _Repair:
    def __init__(
        self,
        context: Context,
        job: RunningJob,
        plan: Plan,
        destination: Destination,
        accepted: Loss,
    ):
        self._context, self._job, self._plan = context, job, plan
        self._destination, self._id = destination, destination.repository_id
        self._accepted = accepted
        self._access, self._findings = Access(context), Findings(context)
        self._examine = partial(Checks(context).examine, job, plan, destination)
        self._lacks_par2 = False
        self.result = Repaired()

    def run(self) -> Achieved:
        damage = self._use_parity(self._findings.damage(self._id))
        # Borg's repair drops all that it finds damaged, so parity must have its turn at all of it.
        if self._needs_repair(damage) and not self._accepted:
            known, damage = damage, self._examine(full=True)
            if not set(damage.segments) <= set(known.segments):
                damage = self._use_parity(damage)
        if self._needs_repair(damage) or damage.paths(Harm.ZEROED):
            damage = self._mend(damage)
        is_sound = not self._needs_repair(damage)
        self._note(is_sound=is_sound, zeroed=len(damage.paths(Harm.ZEROED)))
        if is_sound:
            with contextlib.suppress(HaypileError):  # Browsing tries again, and tells.
                self._access.refresh_catalog(self._job, self._plan, self._destination)
        unrepaired = Problem(Reason.DAMAGE_UNREPAIRED, self._destination.folder)
        return Achieved(Totals(), _notes(self.result), problem=None if is_sound else unrepaired)

    def _needs_repair(self, damage: Damage) -> bool:
        return damage.needs_repair or self._findings.is_mid_repair(self._id)

    def _use_parity(self, damage: Damage) -> Damage:
        destination = self._destination
        if not destination.server:
            folder = self._job.unless_stopped(
                lambda: damaged_config(destination) or self._access.reach(destination)
            )
            repo = Repo(folder, self._id, destination.encrypted, self._context.folders, None)
            mended = self._job.run(UseParity(repo, damage.segments))
            self._lacks_par2 = mended.lacks_par2
            self._note(from_parity=self.result.from_parity + mended.files)
        return self._examine()

    def _mend(self, damage: Damage) -> Damage:
        repo, others = self._access.repo_for(self._job, self._destination), self._others()
        outlook = self._heed(self._job.run(Refill(repo, damage.chunks, others)))
        if not (self._needs_repair(damage) or outlook.can_heal):
            return damage
        if not outlook.loss.is_within(self._accepted):
            return self._ask(outlook.loss)
        self._require_signed(outlook)
        was_unfinished = self._findings.is_mid_repair(self._id)
        self._findings.keep_mid_repair(self._id, True)
        try:
            outlook = self._job.run(Rebuild(repo, damage.chunks, others, self._accepted))
        except HaypileError as error:
            if error.reason is Reason.REPAIR_APPEND_ONLY:  # Borg refused before it began.
                self._findings.keep_mid_repair(self._id, was_unfinished)
            raise
        self._require_signed(self._heed(outlook))
        if not outlook.rebuilt:
            return self._ask(outlook.loss)
        self._note(rebuilt=True, given_up=outlook.loss)
        # Until the check below has traced it again, the damage stays known.
        self._findings.keep_damage(self._id, replace(damage, is_traced=False))
        self._findings.keep_mid_repair(self._id, False)
        return self._examine()

    def _ask(self, loss: Loss) -> Damage:
        damage = self._examine()
        if self._lacks_par2:  # Nothing is given up that parity might still bring back.
            raise HaypileError(Reason.PAR2_MISSING)
        self._note(at_stake=replace(loss, commit=loss.commit or self._accepted.commit))
        return damage

    def _require_signed(self, outlook: Outlook) -> None:
        if outlook.unsigned:
            raise HaypileError(
                Reason.REPAIR_UNSIGNED, self._destination.folder, outlook.unsigned[0]
            )

    def _others(self) -> tuple[Repo, ...]:
        """Servers last. One whose repair is unfinished, or which Borg would change, is left out."""
        others = []
        for each in sorted(self._plan.destinations, key=lambda each: bool(each.server)):
            if each.repository_id != self._id:
                try:
                    self._findings.before_backup(each)
                    if self._findings.damage(each.repository_id).index:
                        raise HaypileError(Reason.REPOSITORY_DAMAGED)
                    others.append(self._access.repo_for(self._job, each))
                except HaypileError:
                    self._job.check()
                    self._note(unasked=(*self.result.unasked, each.name))
        return tuple(others)

    def _heed(self, outlook: Outlook) -> Outlook:
        """A chunk that could not be stored at first is found twice."""
        names = (self._plan.at(each).name for each in outlook.unasked)
        self._note(
            from_source=max(self.result.from_source, outlook.from_source),
            from_others=max(self.result.from_others, outlook.from_others),
            unasked=tuple(dict.fromkeys((*self.result.unasked, *names))),
        )
        return outlook

    def _note(self, **changes: Any) -> None:
        self.result = replace(self.result, **changes)


def _notes(result: Repaired) -> tuple[FileNote, ...]:
    loss = result.at_stake or result.given_up
    kind = NoteKind.DAMAGED if result.at_stake else NoteKind.ZEROED
    backups = (*loss.whole_backups, *loss.partial_backups)
    return (
        *(
            FileNote(NoteKind.LIST_DAMAGED, name.encode(errors="surrogateescape"))
            for name in backups
        ),
        *(FileNote(kind, each.path) for each in loss.files[:_MAX_NOTES]),
    )
