"""What a backup would take, measured without making one."""

import os

from app.domain.backup import ChangeKind
from app.domain.plan import Preset, Selection
from app.domain.run import NoteKind
from app.domain.survey import Amount
from tests.support import segments
from tests.support.files import fill


def test_the_survey_credits_each_exclusion_and_agrees_with_the_backup(driver, home):
    sizes = {"letter": 1, "x.o": 2, "picked/y.o": 4, "picked/z": 8, "node_modules/m": 16}
    sizes |= {".local/share/Trash/old": 32, "film": 1000}
    top = home / "files"
    for name, size in sizes.items():
        path = (home if name.startswith(".") else top) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(bytes(size))
    fill(driver.source, "other")
    picked = os.fsencode(top / "picked")
    exclusions = {"excluded_paths": (picked,), "patterns": ("*.o", "typo"), "max_file_size": 500}
    driver.create(top, driver.source, **exclusions)

    survey = driver.service.survey.measure(driver.plan.settings.selection, driver.plan.id).wait()

    assert survey.patterns == {"*.o": Amount(2, 6), "typo": Amount(0, 0)}
    assert survey.excluded_paths == {picked: Amount(3, 12)}
    assert survey.presets[Preset.BUILD_OUTPUT] == Amount(2, 16)
    assert survey.too_large == Amount(1, 1000)
    assert list(survey.sources.values()) == [Amount(2, 17), Amount(1, 5)]
    totals = driver.back_up().run.totals
    assert survey.total == Amount(totals.files, totals.size) == Amount(3, 22)

    sources = (os.fsencode(home), os.fsencode(driver.scratch / "absent"))
    whole = driver.service.survey.measure(Selection(sources)).wait()
    assert whole.presets[Preset.TRASH].size == 32
    assert [(note.kind, note.path) for note in whole.notes] == [
        (NoteKind.SOURCE_MISSING, sources[1])
    ]


def test_a_dry_run_lists_the_changes_and_writes_nothing(driver):
    fill(driver.source, "same", "edited", "folder/removed")
    os.utime(driver.source / "same", (0, 2**32))  # Later than Borg can store.
    driver.create()
    driver.back_up()
    stored = list(segments.payloads(driver.repository))
    fill(driver.source, "added")
    (driver.source / "edited").write_text("longer than before")
    (driver.source / "folder/removed").unlink()
    (driver.source / "folder").rmdir()

    comparison = driver.service.browse.dry_run(driver.plan, driver.id)

    assert [(change.kind, os.path.basename(change.path)) for change in comparison.changes] == [
        (ChangeKind.ADDED, b"added"),
        (ChangeKind.CHANGED, b"edited"),
        (ChangeKind.REMOVED, b"removed"),
    ]
    assert list(segments.payloads(driver.repository)) == stored
