"""What this computer remembers of erased files."""

import contextlib
import shutil
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from app.catalog import database
from app.catalog.erasing import erase_from_seen
from app.desktop.folders import state_unwritable
from app.events import CatalogChanged
from app.operations.context import Context
from app.operations.verify_findings import Findings
from app.rules.erasing import Mentions, unlisted, unnamed

_LOGS = ("window.log", "window.log.1", "window.log.2", "last-bug.txt")


def erase_here(context: Context, plan_id: str, repository_id: str, paths: Sequence[bytes]) -> None:
    """Call with the repository's exclusive lock. The catalog is dropped, to be built again."""
    folders, mentions = context.folders, Mentions(paths)
    catalog, seen = folders.catalog(repository_id), folders.seen(repository_id, plan_id)
    try:
        database.discard(catalog)
        erase_from_seen(seen, paths)
        with contextlib.suppress(FileNotFoundError):
            shutil.rmtree(folders.copies)
        for name in _LOGS:
            _clean_log(folders.state / name, mentions)
        for copy in folders.data.glob("settings.*.db"):  # Made before a migration.
            database.discard(copy)
    except OSError as error:
        raise state_unwritable(Path(error.filename or folders.cache), error) from None
    finally:
        context.publish(CatalogChanged(repository_id))
    findings = Findings(context)
    damage = findings.damage(repository_id)
    if (rest := unlisted(damage, paths)) != damage:
        findings.keep_damage(repository_id, rest)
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
