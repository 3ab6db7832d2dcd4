"""A bug's traceback goes to a file, for a report, and never to the terminal."""

import os
from contextlib import suppress

from app.domain.errors import Problem, Reason
from ui.cli import console
from ui.text import formats
from ui.text.translate import _


def tell(details: str) -> None:
    from ui.text.bug_report import log_file, report

    console.message("  " + formats.text(details.strip().rpartition("\n")[2]))
    with suppress(OSError):
        file = log_file().with_name("last-bug.txt")
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        file.touch(mode=0o600)
        file.write_text(report(Problem(Reason.UNEXPECTED, detail=details)), "utf-8", "replace")
        text = _("The details are in {path}.")
        console.message(text.format(path=formats.path(os.fsencode(file))))
