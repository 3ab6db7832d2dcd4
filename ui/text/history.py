"""The cells of a row in the history."""

from app.domain.paths import split
from app.domain.run import MOST_PICKS_NAMED, HistoryEntry, RunKind
from ui.text import formats, runs
from ui.text.translate import _


def files(entry: HistoryEntry) -> str:
    """By name where the run was about certain files, or else their number."""
    run, paths = entry.run, entry.paths
    if not paths or len(paths) > MOST_PICKS_NAMED:
        counts = {RunKind.BACKUP: run.totals.files, RunKind.RESTORE: run.totals.files_read}
        return runs.files(counts[run.kind]) if counts.get(run.kind) else ""
    name = formats.name(split(paths[0])[1] or paths[0])
    more = (len(paths) if run.kind is RunKind.RESTORE else run.shortfalls) - 1
    name = formats.and_more(name, more)
    return name if run.kind is RunKind.RESTORE else _("without {files}").format(files=name)


def added(entry: HistoryEntry) -> str:
    size = 0 if entry.run.kind is RunKind.RESTORE else entry.run.totals.added
    return formats.size(size) if size else ""
