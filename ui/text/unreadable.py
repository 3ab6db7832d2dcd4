"""Warnings about what a backup would have to skip."""

from collections.abc import Sequence

from app.domain.run import FileNote, NoteKind
from ui.text import formats
from ui.text.translate import _, ngettext


def source(path: bytes) -> str:
    text = _("Your account cannot read {path}. Change its permissions, or take it out of the plan.")
    return text.format(path=formats.path(path))


def warning(notes: Sequence[FileNote]) -> str:
    """Empty if there is nothing to warn of."""
    sentences = [source(note.path) for note in notes if note.kind is NoteKind.SOURCE_MISSING]
    if skipped := [note.path for note in notes if note.kind is NoteKind.SKIPPED]:
        text = ngettext(
            "Your account cannot read {path}, so backups will skip it.",
            "Your account cannot read {count} files or folders, such as {path}. "
            "Backups will skip them.",
            len(skipped),
        )
        sentences.append(text.format(path=formats.path(skipped[0])))
    return " ".join(sentences)
