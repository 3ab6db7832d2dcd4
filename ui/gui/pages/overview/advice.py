"""The overview's messages about problems and pauses, each with the buttons that fix it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import partial

from PySide6.QtWidgets import QWidget

from app.domain.destination import Destination
from app.domain.errors import Problem, Reason
from app.domain.mass_change import MassChange
from app.domain.plan import Plan, Role
from app.domain.run import NoteKind, Run, RunDetails
from app.domain.status import Cause, DestinationStatus, MissingMount, PlanStatus
from ui.gui.bridge import Bridge
from ui.gui.dialogs.fixes import fixes_for
from ui.gui.dialogs.heartbeat import next_step
from ui.gui.pages.files.changes import adding, excluding
from ui.gui.pages.overview.messages import check_messages, key_messages, mass_change_messages
from ui.gui.theme import Tone
from ui.gui.widgets.banner import Message
from ui.gui.widgets.buttons import Action
from ui.gui.widgets.dialog import confirm
from ui.text import formats, mounts
from ui.text.import_notes import ACCEPT_UNCOVERED
from ui.text.places import told_apart
from ui.text.problems import describe
from ui.text.status import explanation, interruption
from ui.text.translate import _, ngettext

_PATHS_NAMED = 5
_UNREAD = (NoteKind.SKIPPED, NoteKind.INCONSISTENT)


@dataclass(frozen=True)
class Navigation:
    """Callbacks with which the overview opens other pages."""

    restore: Action
    files: Action
    free_space: Callable[[str], object]
    run: Callable[[int], object]
    added: Callable[[str, date], object]
    changes: Callable[[MassChange], object]
    before: Callable[[MassChange], object]


def _awaits_approval(status: DestinationStatus) -> bool:
    return status.problem is not None and status.problem.reason is Reason.COMMANDS_UNAPPROVED


def _obstacle(status: DestinationStatus) -> Problem | None:
    """What keeps backups from it, if the user can do something about that."""
    if status.working or _awaits_approval(status):
        return None
    awaits_keyring = status.waiting and status.waiting.reason is Reason.KEYRING_NOT_STARTED
    return status.problem or (status.waiting if awaits_keyring else None)


class Advice:
    def __init__(
        self,
        page: QWidget,
        bridge: Bridge,
        go_to: Navigation,
        back_up: Callable[[str, Sequence[str] | None], None],
    ) -> None:
        self._page = page
        self._bridge = bridge
        self._service = bridge.service
        self._go_to = go_to
        self._back_up = back_up

    def messages(self, status: PlanStatus) -> list[Message]:
        checks = check_messages(self._page, self._bridge, status)
        return [*checks, *self._about_plan(status), *key_messages(self._page, self._bridge, status)]

    def _about_plan(self, status: PlanStatus) -> list[Message]:
        plan = status.plan
        if plan.role is not Role.ACTIVE and status.cause is Cause.DAMAGED:
            return []  # The check's own banner says it.
        if plan.role is Role.FOREIGN:
            return [Message(explanation(status), Tone.ACCENT)]
        messages = mass_change_messages(
            self._page, self._bridge, status, self._go_to.changes, self._go_to.before
        )
        if plan.role is Role.RECOVERED:
            return messages  # The recovery guide says what else to do.
        messages += self._failures(status)
        messages += (one for each in status.destinations for one in self._warnings_at(status, each))
        messages = list({message.text: message for message in messages}.values())
        if any(_awaits_approval(each) for each in status.destinations):
            messages.append(self._unapproved(plan))
        if problem := plan.settings.uncovered_problem:
            messages.append(self._uncovered(plan, problem))
        if status.heartbeat and (problem := status.heartbeat.problem):
            step = next_step(self._page, self._bridge, plan, status.heartbeat)
            messages.append(Message(describe(problem), Tone.WARNING, [step]))
        messages += (self._missing_mount(plan, each) for each in status.mounts)
        if status.last_backup and status.skipped_files:
            messages.append(self._skipped(status.last_backup))
        if status.paused_until:
            when = formats.moment(status.paused_until, self._service.now())
            text = _("Scheduled backups are paused until {when}.").format(when=when)
            unpause = partial(self._service.scheduler.pause, plan.id, None)
            resume = partial(self._bridge.save, self._page, unpause)
            messages.append(Message(text, Tone.ACCENT, [(_("Resume backups"), resume)]))
        return messages

    def _failures(self, status: PlanStatus) -> Iterator[Message]:
        """One for each cause, however many destinations it holds up."""
        by_cause: dict[object, tuple[Problem, list[DestinationStatus]]] = {}
        for each in status.destinations:
            if problem := _obstacle(each):
                by_cause.setdefault(each.cause_of(problem), (problem, []))[1].append(each)
        for problem, affected in by_cause.values():
            first = affected[0]
            places = told_apart(status.plan, *(one.destination.repository_id for one in affected))
            actions = self._fixes(status.plan, places, problem)
            if first.problem and first.last_run:
                actions.insert(0, (_("Details"), partial(self._go_to.run, first.last_run.id)))
            tone = Tone.BAD if first.problem else Tone.ACCENT
            yield Message(describe(problem, *places), tone, actions)

    def _warnings_at(self, whole: PlanStatus, status: DestinationStatus) -> Iterator[Message]:
        plan = whole.plan
        if status.working or _awaits_approval(status):
            return
        if status.command_problem and status.last_run:
            details = (_("Details"), partial(self._go_to.run, status.last_run.id))
            yield Message(describe(status.command_problem), Tone.WARNING, [details])
        if status in whole.interrupted and (text := interruption(plan, status)):
            yield Message(text, Tone.ACCENT)
        if status.filling_up and status.space and not status.problem:
            text = _("Only {size} is left on “{destination}”.").format(
                size=formats.size(status.space.free),
                destination=formats.name(status.destination.name),
            )
            free_space = partial(self._go_to.free_space, status.destination.repository_id)
            yield Message(text, Tone.WARNING, [(_("Free space"), free_space)])
        if status.pruning_problem:
            text = _("Old backups could not be removed. {cause}")
            retry = partial(self._service.pruning.start, plan, status.destination.repository_id)
            again = (_("Try again"), partial(self._bridge.call, self._page, retry))
            cause = describe(status.pruning_problem, status.destination)
            yield Message(text.format(cause=cause), actions=[again])

    def _fixes(
        self, plan: Plan, places: Sequence[Destination], problem: Problem
    ) -> list[tuple[str, Action]]:
        if problem.reason is Reason.DESTINATION_FULL:
            return [(_("Free space"), partial(self._go_to.free_space, places[0].repository_id))]
        ids = [each.repository_id for each in places]
        retry = partial(self._back_up, plan.id, ids)
        fixes = fixes_for(self._page, self._bridge, plan, ids[0], problem, retry)
        return fixes or [(_("Change folders"), self._go_to.files)]

    def _unapproved(self, plan: Plan) -> Message:
        from ui.gui.dialogs.hook_approval import review_commands

        ask = partial(review_commands, self._page, self._bridge, plan.id)
        text = describe(Problem(Reason.COMMANDS_UNAPPROVED))
        return Message(text, Tone.WARNING, [(_("Review commands…"), ask)])

    def _uncovered(self, plan: Plan, problem: Problem) -> Message:
        edit = partial(self._service.plans.edit, plan.id, partial(replace, uncovered=()))
        title = _("Count this plan’s backups as complete?")
        text = _("Haypile then no longer reminds you of these settings: {settings}.")
        text = text.format(settings=formats.text(problem.subject))
        accept = partial(self._bridge.save, self._page, edit)
        ask = partial(confirm, self._page, title, text, _("Confirm"), accept)
        change = _("Change folders"), self._go_to.files
        return Message(describe(problem), Tone.WARNING, [change, (ACCEPT_UNCOVERED, ask)])

    def _missing_mount(self, plan: Plan, mount: MissingMount) -> Message:
        plans, paths = self._service.plans, [mount.path]
        then_back_up = partial(self._save_then_back_up, plan.id)

        def exclude() -> None:
            plans.forget_mounts(plan.id, paths)
            plans.edit(plan.id, excluding(paths))

        actions = [(mounts.EXCLUDE, then_back_up(exclude))]
        if mount.absent_since:
            forget = then_back_up(partial(plans.forget_mounts, plan.id, paths))
            text = _(
                "The backups that hold it are then removed in time, like any others. Restore what "
                "you still need first."
            )
            title = _("Stop waiting for this folder’s disk?")
            ask = partial(
                confirm, self._page, title, text, _("Stop waiting"), forget, destructive=True
            )
            actions.append((mounts.FORGET, ask))
            actions.append((_("It is back"), partial(self._back_up, plan.id, None)))
        else:
            add = partial(plans.edit, plan.id, adding("sources", paths))
            actions.append((mounts.ADD, then_back_up(add)))
        tone = Tone.WARNING if mount.needs_an_answer else Tone.ACCENT
        return Message(mounts.explanation(mount, self._service.now()), tone, actions)

    def _skipped(self, run: Run) -> Message:
        text = ngettext(
            "{count} file could not be read last time.",
            "{count} files could not be read last time.",
            run.skipped,
        )
        details = partial(self._service.history.details, run.id)
        exclude = partial(self._bridge.call, self._page, details, self._offer_exclude)
        show = partial(self._go_to.run, run.id)
        return Message(text, Tone.WARNING, [(_("Show files"), show), (_("Exclude…"), exclude)])

    def _offer_exclude(self, details: RunDetails) -> None:
        plan_id = details.run.plan_id
        paths = [note.path for note in details.notes if note.kind in _UNREAD]
        edit = partial(self._service.plans.edit, plan_id, excluding(paths))
        title = _("Exclude these from all future backups?")
        text = "\n".join(formats.first_few(paths, _PATHS_NAMED, formats.path))
        exclude = self._save_then_back_up(plan_id, edit)
        confirm(self._page, title, text, _("Exclude and back up"), exclude)

    def _save_then_back_up(self, plan_id: str, save: Action) -> Action:
        return partial(self._bridge.save, self._page, save, lambda _: self._back_up(plan_id, None))
