"""Removes erased paths from this computer: catalog, caches, copies, history and logs."""

import contextlib
import shutil
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from app.catalog import database, undo_record
from app.catalog.files_cache import erase_from_files_cache
from app.catalog.local_files import LocalFiles
from app.catalog.private_names import PrivateNames
from app.desktop.folders import COPIES, state_unwritable
from app.domain.erase import PathMentions, unlisted, unnamed
from app.domain.events import CatalogChanged
from app.domain.older_copy import Erasure
from app.domain.run import FileNote
from app.operations.shared.check_state import CheckStateStore
from app.operations.shared.context import Context

_LOGS = ("window.log", "window.log.1", "window.log.2", "last-bug.txt")


def erase_locally(
    context: Context,
    check_states: CheckStateStore,
    plan_id: str,
    files: LocalFiles,
    paths: Sequence[bytes],
) -> None:
    """Call with the repository's exclusive lock. The catalog is dropped, to be built again."""
    folders, mentions = context.folders, PathMentions(paths)
    repository_id = files.repository_id
    try:
        database.discard(files.catalog.path)
        database.discard(files.thumbnails)
        for record in undo_record.records(folders):  # Another destination's may name them too.
            record.path.unlink(missing_ok=True)
        erase_from_files_cache(files.files_cache(plan_id), paths)
        with contextlib.suppress(FileNotFoundError):
            shutil.rmtree(folders.memory / COPIES)
        for name in _LOGS:
            _clean_log(folders.state / name, mentions)
    except OSError as error:
        raise state_unwritable(Path(error.filename or folders.cache), error) from None
    finally:
        context.publish(CatalogChanged(repository_id))
    damage = check_states.damage(repository_id)
    if (rest := unlisted(damage, paths)) != damage:
        check_states.save_damage(repository_id, rest)
    names = PrivateNames(files.names)
    names.keep_erasure(plan_id, Erasure.of(context.now(), paths, repository_id))
    names.change_notes(
        lambda note: FileNote(
            note.kind, unnamed(note.path, paths), mentions.removed_from(note.detail)
        )
    )
    context.store.runs.redact(plan_id, partial(unnamed, erased=paths), mentions.removed_from)


def _clean_log(file: Path, mentions: PathMentions) -> None:
    """Rewrites the file in place, since the window keeps its log open."""
    with (
        contextlib.suppress(FileNotFoundError),
        file.open("r+", encoding="utf-8", errors="surrogateescape") as log,
    ):
        text = mentions.removed_from(log.read())
        log.seek(0)
        log.write(text)
        log.truncate()
