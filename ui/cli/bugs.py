"""A bug's traceback goes to a file, for a report, and never to the terminal."""

import os
from contextlib import suppress

from ui.cli import console
from ui.wording import formats
from ui.wording.translate import _


def tell(details: str) -> None:
    import platformdirs

    console.message("  " + formats.text(details.strip().rpartition("\n")[2]))
    with suppress(OSError):
        report = platformdirs.user_state_path("haypile", ensure_exists=True) / "last-bug.txt"
        report.touch(mode=0o600)
        report.write_text(details, "utf-8", "backslashreplace")
        text = _("The details are in {path}.")
        console.message(text.format(path=formats.path(os.fsencode(report))))
