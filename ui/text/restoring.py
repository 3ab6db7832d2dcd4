"""What a restore will do, what it did, and what undoing it did."""

import os
from collections.abc import Sequence
from datetime import datetime

from app.domain.destination import Destination
from app.domain.errors import Problem, Reason
from app.domain.paths import is_within, prefix_of, split
from app.domain.restore import (
    Existing,
    Group,
    NamedFile,
    RestorePreview,
    RestoreResult,
    Undoable,
)
from app.domain.run import FileNote, NoteKind, Outcome, Run, RunKind
from ui.text import formats, mounts, runs
from ui.text.problems import describe
from ui.text.translate import _, ngettext

LISTED = (Group.BACK, Group.OLDER, Group.ADDED, Group.LEFT, Group.UNSURE)
_REMARKS_SHOWN = 3


def heading(group: Group, count: int, existing: Existing) -> str:
    match group:
        case Group.BACK:
            return ngettext("{count} file comes back", "{count} files come back", count)
        case Group.OLDER if existing is Existing.SKIP:
            return ngettext(
                "{count} file differs, and is skipped",
                "{count} files differ, and are skipped",
                count,
            )
        case Group.OLDER:
            return ngettext(
                "{count} file goes back to an older version",
                "{count} files go back to an older version",
                count,
            )
        case Group.ADDED:
            return ngettext("{count} file was added since", "{count} files were added since", count)
        case Group.LEFT:
            return ngettext(
                "{count} item stays, as the backup may have left it out",
                "{count} items stay, as the backup may have left them out",
                count,
            )
        case Group.UNSURE:
            return ngettext(
                "{count} file looks the same, but may differ",
                "{count} files look the same, but may differ",
                count,
            )
        case Group.SAME:
            return ngettext("{count} file is the same", "{count} files are the same", count)


def name_of(file: NamedFile) -> str:
    """From the picked folder on."""
    top = file.placement.target
    if file.path != top and is_within(file.path, top):
        return formats.name(file.path[len(prefix_of(top)) :])
    return _name(file.path)


def remark_on(file: NamedFile, now: datetime) -> str:
    parts = [runs.files(file.files)] if file.files > 1 else []
    if file.is_unsaved and file.group is Group.OLDER:
        parts.append(_("your edits are in no backup yet"))
    elif file.is_unsaved:
        parts.append(_("in no backup yet"))
    elif file.is_unsaved is None:
        parts.append(_("perhaps in no backup yet"))
    elif file.time:
        text = _("deleted: {day}") if file.group is Group.BACK else _("changed: {day}")
        parts.append(text.format(day=formats.day(file.time, now)))
    return " · ".join(parts)


def unsaved(count: int) -> str:
    return ngettext("{count} is in no backup yet", "{count} are in no backup yet", count)


def names(paths: Sequence[bytes], most: int = 3) -> str:
    return ", ".join(formats.first_few(paths, most, _name))


def destination(targets: Sequence[bytes], chosen: bytes | None = None) -> str:
    """Where the picks go, given their targets and the folder that the user chose."""
    home = os.path.expanduser(b"~")
    folders = {each if each == home else split(each)[0] for each in targets}
    if chosen:
        return _("Goes to {folder}.").format(folder=formats.place(chosen))
    if len(folders) > 1:
        return _("Each goes back to its folder.")
    if folders == {home}:
        return _("Goes back to your home folder.")
    return _("Goes back to {folder}.").format(folder=formats.place(min(folders)))


def lack_of_space(preview: RestorePreview) -> str:
    return _("It does not fit: it needs {needed}, and only {free} is free.").format(
        needed=formats.size(preview.space_needed), free=formats.size(preview.space_free)
    )


def unwritable(folders: Sequence[bytes]) -> str:
    return _(
        "This account cannot write to {folders}. Restore those files to another folder."
    ).format(folders=", ".join(formats.first_few(folders, _REMARKS_SHOWN, formats.path)))


def warnings(preview: RestorePreview) -> list[str]:
    """What keeps the restore from being complete."""
    sentences = [unwritable(preview.unwritable)] if preview.unwritable else []
    if count := len(preview.missing):
        sentences.append(
            ngettext(
                "{count} item is not in this backup.",
                "{count} items are not in this backup.",
                count,
            )
        )
    sentences += map(mounts.needed, preview.absent_mounts)
    return sentences if preview.fits else [*sentences, lack_of_space(preview)]


def remarks(preview: RestorePreview) -> list[str]:
    said = [
        _said(formats.path(each.path), FileNote(each.kind, each.path))
        for each in preview.remarks[:_REMARKS_SHOWN]
    ]
    if preview.busy_keyring:
        said.append(
            _("Your keyring is in use, so it stays. The one from the backup goes beside it.")
        )
    return said


def consequence(existing: Existing, exactly: bool, replaces_defaults: bool) -> str:
    if exactly:
        return _("Newer and added files go to the trash. You can undo this.")
    if existing is Existing.REPLACE:
        return _("Current files that differ go to the trash. You can undo this.")
    if existing is Existing.SKIP:
        return _("Current files stay, and their older versions are not restored.")
    if replaces_defaults:
        return _("Nothing else that you have now is changed.")
    return _("Nothing that you have now is changed.")


def trashed(run: Run) -> list[str]:
    replaced = run.totals.trashed
    added = run.totals.removed if run.kind is RunKind.RESTORE else 0
    first = ngettext("{count} replaced item", "{count} replaced items", replaced)
    second = ngettext("{count} added file", "{count} added files", added)
    if replaced and added:
        return [_("{replaced} and {added} are in the trash.").format(replaced=first, added=second)]
    text = ngettext("{items} is in the trash.", "{items} are in the trash.", replaced + added)
    return [text.format(items=first if replaced else second)] if replaced + added else []


def figures(run: Run) -> list[str]:
    """The counts of a restore or an undo, which do not overlap."""
    totals = run.totals
    written, same, removed = totals.files_read, totals.unchanged, totals.removed
    if run.kind is RunKind.UNDO:
        first = ngettext("{count} item put back", "{count} items put back", written)
        last = ngettext(
            "{count} restored file in the trash", "{count} restored files in the trash", removed
        )
    else:
        first = ngettext("{count} file restored", "{count} files restored", written)
        last = ngettext(
            "{count} added file in the trash", "{count} added files in the trash", removed
        )
    middle = ngettext("{count} the same", "{count} the same", same)
    parts = [text for text, count in ((first, written), (middle, same), (last, removed)) if count]
    return parts or [first]


def last_restore(last: Undoable, now: datetime) -> str:
    when = formats.moment(last.time, now)
    if last.picks == 1:
        return _("Last restore: “{name}”, {moment}").format(
            name=_name(last.targets[0]), moment=when
        )
    if last.picks:
        return ngettext(
            "Last restore: {count} item, {moment}",
            "Last restore: {count} items, {moment}",
            last.picks,
        ).format(moment=when)
    return _("Last restore: {moment}").format(moment=when)


def result(ended: RestoreResult, *at: Destination) -> str:
    run, notes = ended.details.run, ended.details.notes
    if run.kind is RunKind.UNDO:
        return " ".join(_undone(run, notes, *at))
    problem = run.problem if run.outcome is not Outcome.CANCELLED else None
    sentences = [*_restored(ended), *trashed(run)]
    if problem and not _is_older_copy(problem):
        sentences.append(_("The rest was not restored."))
    elif run.outcome is not Outcome.CANCELLED:
        sentences += _shortfalls(notes)
    return " ".join([*sentences, describe(problem, *at)] if problem else sentences)


def _restored(ended: RestoreResult) -> list[str]:
    run, notes = ended.details.run, ended.details.notes
    written, same = run.totals.files_read, run.totals.unchanged
    if run.outcome is Outcome.CANCELLED:
        return [
            _("Stopped after {files}. The rest was not restored.").format(files=runs.files(written))
        ]
    beside = [note for note in notes if note.kind is NoteKind.KEPT_BOTH]
    skipped = sum(note.kind in (NoteKind.EXISTING_SKIPPED, NoteKind.PROTECTED) for note in notes)
    if run.outcome is Outcome.SUCCEEDED and not skipped:
        if written and len(beside) == 1 and ended.paths == (beside[0].path,):
            beside_it = _("Restored as “{name}”, beside the current file.")
            return [beside_it.format(name=_name(beside[0].path))]
        if run.totals.files == written == len(ended.paths) == 1:
            return [_("Restored “{name}”.").format(name=_name(ended.paths[0]))]
        if run.totals.files and not written:
            return [_("Everything was there already, unchanged.")]
    sentences = [_("Restored {files}.").format(files=runs.files(written))]
    if count := len(beside):
        sentences.append(
            ngettext(
                "“{name}” is beside the current file.",
                "{count} are beside the current files, among them “{name}”.",
                count,
            ).format(name=_name(beside[0].path))
        )
    if same:
        sentences.append(ngettext("{count} was the same.", "{count} were the same.", same))
    if skipped:
        sentences.append(ngettext("{count} was skipped.", "{count} were skipped.", skipped))
    return sentences


def _shortfalls(notes: Sequence[FileNote]) -> list[str]:
    """What did not come back matters more than what did not go."""
    staying = (NoteKind.MAYBE_EXCLUDED, NoteKind.NOT_TRASHED, NoteKind.LEFT_OPEN)
    short = [note for note in notes if note.kind.is_shortfall]
    lost = [note for note in short if note.kind not in staying]
    return _first_of(lost or short)


def _undone(run: Run, notes: Sequence[FileNote], *at: Destination) -> list[str]:
    if run.problem:
        cause = [] if run.problem.reason is Reason.STOPPED else [describe(run.problem, *at)]
        return [_("The restore was undone only in part."), *cause]
    if left := [note for note in notes if note.kind.is_shortfall]:
        return [_("The restore was undone only in part."), *_first_of(left)]
    if run.totals.removed:
        return [_("The restore was undone. What it brought is in the trash.")]
    return [_("The restore was undone.")]


def _first_of(notes: Sequence[FileNote]) -> list[str]:
    """Names one with its reason, and counts the others."""
    if not notes:
        return []
    # A damaged file's detail is for experts.
    first = FileNote(NoteKind.DAMAGED, b"") if notes[0].kind is NoteKind.DAMAGED else notes[0]
    more = len(notes) - 1
    name = formats.and_more(_("“{name}”").format(name=_name(notes[0].path)), more)
    if more and any(note.kind is not first.kind for note in notes):
        return [_("See the notes on {names}.").format(names=name)]
    if first.kind is NoteKind.NOT_RESTORED and first.detail:
        text = _("Could not restore {names}: {cause}.")
        return [text.format(names=name, cause=formats.text(first.detail))]
    return [_said(name, first)]


def _said(path: str, note: FileNote) -> str:
    return _("{path}: {remark}.").format(path=path, remark=runs.note(note))


def _is_older_copy(problem: Problem) -> bool:
    """It keeps no file from coming back."""
    return problem.reason is Reason.DESTINATION_ROLLED_BACK


def _name(path: bytes) -> str:
    return formats.name(split(path)[1])
