"""Whatever an archive says, nothing is written outside the target."""

import os

import pytest

from app.domain.archive import Comment
from app.domain.backup import Root
from app.domain.plan import Settings
from app.domain.restore import Existing
from app.domain.run import NoteKind, Outcome
from tests.support import stock
from tests.support.crafted import file, folder, hard_link, symlink, write_archives
from tests.support.files import contents, write
from tests.support.plans import PlanDriver, noted
from tests.support.trees import snapshot


@pytest.fixture(scope="module")
def outside(scratch):
    return write(scratch / "outside", {"victim": b"precious"})


@pytest.fixture(scope="module")
def driver(module_service, scratch, outside):
    repository = scratch / "repository"
    stock.borg(repository, "init", "--encryption=repokey")
    good = [folder("top"), file("top/good", b"good")]
    upwards = "../" * 20 + str(outside)[1:]
    archives = {
        "dots": [*good, file("top/../../escaped"), file(f"{upwards}/victim")],
        "link first": [*good, symlink("top/way", outside), file("top/way/victim")],
        "link last": [
            *good,
            folder("top/way"),
            file("top/way/victim"),
            symlink("top/way", outside),
        ],
        "absolute": [file(f"{outside}/victim")],
        "hard links": [*good, hard_link("top/a", outside / "victim"), hard_link("top/b", upwards)],
        "malformed": [*good, symlink("top/null", "a\0b"), file("top/" + "n" * 300)],
        "twice": [
            file("top/master", b"first", hardlink_master=True),
            hard_link("top/early", "top/master"),
            file("top/master", b"second", hardlink_master=True),
            hard_link("top/late", "top/master"),
        ],
    }
    write_archives(repository, archives)
    roots = (Root(b"/elsewhere/..", b"/top"),)
    comment = Comment(Settings("Crafted"), roots, complete=True).to_text()
    write_archives(repository, {"comment": good}, comment)
    return PlanDriver.connect(module_service, repository)


@pytest.fixture
def restore(driver, outside, tmp_path):
    """Returns the result, and all files near the target."""
    before = snapshot(outside), (outside / "victim").stat().st_nlink

    def restore(name, outcome):
        near = tmp_path / "near"
        result = driver.restore(
            to=near / "target",
            backup=driver.view().at(name),
            existing=Existing.REPLACE,
            outcome=outcome,
        )
        assert (snapshot(outside), (outside / "victim").stat().st_nlink) == before
        assert os.listdir(near) == ["target"]
        return result, contents(near / "target")

    return restore


def test_paths_with_dots_are_refused_by_name(restore):
    result, files = restore("dots", Outcome.INCOMPLETE)
    assert files == {"top/good": b"good"}
    assert len(noted(result, NoteKind.UNSAFE_PATH)) == 2


@pytest.mark.parametrize("name", ["link first", "link last"])
def test_nothing_is_written_below_a_link_in_the_archive(restore, name):
    result, files = restore(name, Outcome.INCOMPLETE)
    assert files == {"top/good": b"good"}
    assert noted(result, NoteKind.UNSAFE_PATH) == [b"/top/way/victim"]


def test_an_absolute_path_lands_in_the_target(restore):
    assert restore("absolute", Outcome.SUCCEEDED)[1] == {"victim": b"crafted"}


def test_a_hard_link_reaches_no_file_on_disk(restore):
    result, files = restore("hard links", Outcome.INCOMPLETE)
    assert files == {"top/good": b"good"}
    assert len(noted(result, NoteKind.DAMAGED)) == 2


def test_a_comment_cannot_name_a_way_out(restore):
    assert restore("comment", Outcome.SUCCEEDED)[1] == {"top/good": b"good"}


def test_a_malformed_item_costs_only_itself(restore):
    result, files = restore("malformed", Outcome.INCOMPLETE)
    assert files == {"top/good": b"good"}
    assert (result.details.run.shortfalls, result.details.run.problem) == (2, None)


def test_links_to_a_path_that_was_stored_twice_keep_their_own_contents(restore):
    files = restore("twice", Outcome.SUCCEEDED)[1]
    assert files == {"early": b"first", "master": b"second", "late": b"second"}
