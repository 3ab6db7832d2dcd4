"""An imported plan takes the files that stock Borg lists for the original's sources and rules."""

import glob
import itertools
import json
import os
import random
from pathlib import Path

import pytest

from app.desktop.folders import Folders
from app.domain.new_home import selection_at
from app.domain.origin import Origin
from app.domain.plan import Selection
from app.domain.run import NoteKind, Outcome
from app.engine.source.walk import Walk
from app.importers import reading
from app.jobs.tasks import SourceScope
from tests.support.files import fill
from tests.support.plans import PlanDriver, notes_of
from tests.support.privileges import obey_permissions
from tests.support.settings_files import save
from tests.support.stock_listing import stock_listing

FOLDERS = ("a", "ab", "é b")
FILES = ("a.o", "b", "[a]", ".h")
PIECES = (*FOLDERS, *FOLDERS, *FILES, "*", "*", "**", "*.o", "a*", "?", "[ab]", "a**", ".", "")
EXPRESSIONS = (r"\.o$", "/a/", "top/a", "/ab?$", "^/", "é|b$", "^a")
SEEDS = int(os.environ.get("EXAMPLES", 60))


@pytest.fixture
def top(tmp_path):
    for depth in range(4):
        for folders in itertools.product(FOLDERS, repeat=depth):
            fill(tmp_path.joinpath("top", *folders), *FILES)
    return tmp_path / "top"


def imported(top, sources, rules):
    config = {
        "source_directories": sources,
        "working_directory": str(top),
        "patterns": rules,
        "repositories": ["/nowhere"],
    }
    text = "".join(f"{k}: {json.dumps(v, ensure_ascii=False)}\n" for k, v in config.items())
    (found,) = reading.read(save(top.with_name("c.yaml"), text), Folders.from_environment())
    assert [note.caveat for note in found.notes] == ["no-schedule"]
    return found.plan.settings.selection


def walked(selection):
    walk = Walk(SourceScope(selection, Folders.from_environment()))
    return {Path(os.fsdecode(f.path), os.fsdecode(name)) for f in walk for name, _ in f.files}


def listed_by_borg(top, sources, rules):
    roots = [path for source in sources for path in glob.glob(source, root_dir=top)]
    return stock_listing([f"--pattern={rule}" for rule in rules], roots, top)


def random_rule(chance, start):
    if chance.random() < 0.15:
        return f"{chance.choice('+--!')} re:{chance.choice(EXPRESSIONS)}"
    style = chance.choice(["", "", "fm:", "sh:", "pp:", "pf:"])
    start = chance.choice([start, start, start, start.lstrip("/"), "*/", "**/"])
    names = "/".join(chance.choices(PIECES, k=chance.randint(1, 3))) or "a"
    return f"{chance.choice('++--!')} {style}{start}{names}{chance.choice(['', '', '/'])}"


def test_random_rules_take_the_files_that_borg_takes(top):
    for seed in range(SEEDS):
        chance = random.Random(seed)
        start = chance.choice([f"{top}/", f"{top}/", ""])
        names = chance.choice([["."], ["."], ["*"], ["a*/*"], ["*/ab"], ["a", "a/ab", "é b"]])
        sources = [start + name for name in names]
        rules = [random_rule(chance, start) for _ in range(chance.randint(1, 5))]
        selection = imported(top, sources, rules)
        ours, theirs = walked(selection), listed_by_borg(top, sources, rules)
        assert theirs <= ours, (seed, sources, rules)
        # We may still back up a source that the rules leave out whole.
        reached = {folder for path in theirs for folder in path.parents}
        unreached = {Path(os.fsdecode(each)) for each in selection.tops} - reached
        more = [path for path in ours - theirs if unreached.isdisjoint(path.parents)]
        assert not more, (seed, sources, rules)


@pytest.mark.parametrize(
    "rules",
    [
        ["+ TOP/*/ab", "- TOP/*/a"],
        ["+ TOP/a/*.o", "- TOP/a"],
        ["+ **/ab/b", "! TOP/ab", "- **"],
        ["- re:/ab?$", "! re:/ab?$", "- **/b"],
        ["- TOP/a", "+ pf:TOP/a/ab/b", "- pf:TOP/ab"],
        ["! fm:*.o", "! fm:TOP/a/", "! sh:**/é b/?", "! re:/ab/b$", "! pp:TOP/[a]"],
    ],
)
def test_usual_rules_take_the_files_that_borg_takes(top, rules):
    rules = [rule.replace("TOP", str(top)) for rule in rules]
    theirs = listed_by_borg(top, [str(top)], rules)
    assert 0 < len(theirs) < len(walked(Selection((bytes(top),))))
    assert walked(imported(top, [str(top)], rules)) == theirs


@pytest.mark.parametrize("rules", [["+ TOP/*/ab", "! TOP/a"], ["! pf:TOP/a"], ["! re:top/a$"]])
def test_the_rules_do_not_see_the_folders_on_the_way_to_a_match(top, rules):
    sources, rules = [f"{top}/*/ab"], [rule.replace("TOP", str(top)) for rule in rules]
    assert walked(imported(top, sources, rules)) == listed_by_borg(top, sources, rules)


def test_every_way_of_reading_the_plan_agrees(top, driver, service, stock_borg):
    sources, rules = ["a*"], ["+ */é b/**/*.o", "+ ab/a", "! a/é b/a", "- **"]
    theirs = listed_by_borg(top, sources, rules)
    selection = imported(top, sources, rules)
    driver.create(top).change(selection=selection)
    changes = service.browse.dry_run(driver.plan, driver.id).changes
    assert {Path(os.fsdecode(change.path)) for change in changes} == theirs
    assert service.survey.measure(selection).wait().total.entries == len(theirs)

    driver.back_up(stock_borg=stock_borg)
    stored = {top / path for path in driver.stored(top)}
    assert stored == theirs | {up for path in theirs for up in path.parents if top in up.parents}
    assert not service.browse.dry_run(driver.plan, driver.id).changes
    service.plans.remove(driver.plan.id)
    assert PlanDriver.connect(service, driver.repository).plan.settings.selection == selection


def test_the_rules_spare_a_source_that_is_added_and_follow_a_new_home(top, driver):
    selection = imported(top, [str(top / "a")], [f"+ {top}/a/b", "- **"])
    driver.create(top).change(selection=selection)
    driver.select(sources=(*selection.sources, bytes(top / "a/a/a"), bytes(top / "ab/a/a")))
    added = {top / folder / name for folder in ("a/a/a", "ab/a/a") for name in FILES}
    assert walked(driver.plan.settings.selection) == {top / "a/b", *added}

    new = top.rename(top.with_name("new"))
    assert walked(selection_at(bytes(new), selection, Origin(home=bytes(top)))) == {new / "a/b"}


def test_a_closed_folder_is_named_only_if_it_may_hold_an_include(top, driver, monkeypatch):
    selection = imported(top, [str(top)], [f"+ {top}/a/**/b", f"- {top}/*"])
    driver.create(top).change(selection=selection)
    for name in ("a/a", "ab"):
        (top / name).chmod(0)
    obey_permissions(monkeypatch, driver.scratch)
    assert notes_of(driver.back_up(Outcome.INCOMPLETE)) == [(NoteKind.SKIPPED, top / "a/a")]
