"""What this computer remembers of erased files."""

import contextlib
import shutil
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from app.catalog import database
from app.catalog.erasing import erase_from_seen
from app.catalog.local_files import LocalFiles
from app.catalog.names import Names
from app.desktop.folders import COPIES, state_unwritable
from app.events import CatalogChanged
from app.model.run import FileNote
from app.operations.context import Context
from app.operations.verify_findings import Findings
from app.rules.erasing import Mentions, unlisted, unnamed

_LOGS = ("window.log", "window.log.1", "window.log.2", "last-bug.txt")


def erase_here(context: Context, plan_id: str, files: LocalFiles, paths: Sequence[bytes]) -> None:
    """Call with the repository's exclusive lock. The catalog is dropped, to be built again."""
    folders, mentions = context.folders, Mentions(paths)
    repository_id = files.repository_id
    try:
        database.discard(files.catalog.path)
        erase_from_seen(files.seen(plan_id), paths)
        with contextlib.suppress(FileNotFoundError):
            shutil.rmtree(folders.memory / COPIES)
        for name in _LOGS:
            _clean_log(folders.state / name, mentions)
    except OSError as error:
        raise state_unwritable(Path(error.filename or folders.cache), error) from None
    finally:
        context.publish(CatalogChanged(repository_id))
    findings = Findings(context)
    damage = findings.damage(repository_id)
    if (rest := unlisted(damage, paths)) != damage:
        findings.keep_damage(repository_id, rest)
    Names(files.names).change_notes(
        lambda note: FileNote(
            note.kind, unnamed(note.path, paths), mentions.removed_from(note.detail)
        )
    )
    context.store.erasures.reword_history(
        plan_id, partial(unnamed, erased=paths), mentions.removed_from
    )


def _clean_log(file: Path, mentions: Mentions) -> None:
    """In place, since the window keeps its log open."""
    with (
        contextlib.suppress(FileNotFoundError),
        file.open("r+", encoding="utf-8", errors="surrogateescape") as log,
    ):
        text = mentions.removed_from(log.read())
        log.seek(0)
        log.write(text)
        log.truncate()
