from datetime import UTC, datetime, timedelta

import pytest

from app.domain.backup import Backup, Root
from app.domain.new_home import selection_at
from app.domain.origin import Origin
from app.domain.placement import everything, in_place
from app.domain.plan import Selection
from app.domain.restore import Pick
from app.domain.retention import of_other_computers

START = datetime(2026, 1, 1, tzinfo=UTC)


def backup(day=0, roots=(b"/home/old",), **more):
    roots = tuple(Root(each, each) for each in roots)
    return Backup(str(day), str(day), START + timedelta(days=day), 1, 1, None, roots, **more)


def test_a_plan_moves_with_the_home_folder():
    before = Selection(
        sources=(b"/home/old", b"/var/home/old/Music", b"/home/older", b"/etc"),
        excluded_paths=(b"/home/old/big.iso",),
        patterns=("/home/old/tmp/", "sh:home/old/*.o", "pp:/home/old/a", "/home/older", "*.iso"),
    )
    after = selection_at(b"/u/[n]", before, Origin(home=b"/home/old", real_home=b"/var/home/old"))
    assert after == Selection(
        sources=(b"/u/[n]", b"/u/[n]/Music", b"/home/older", b"/etc"),
        excluded_paths=(b"/u/[n]/big.iso",),
        patterns=("/u/[[]n]/tmp/", "sh:/u/[[]n]/*.o", "pp:/u/[n]/a", "/home/older", "*.iso"),
    )
    for home in (b"", b"/", b"/home/old/..", b"home/old"):
        assert selection_at(b"/u/new", before, Origin(home=home, real_home=home)) == before


@pytest.mark.parametrize(
    ("root", "path", "target", "base"),
    [
        (b"/home/old", b"/home/old", b"/u/new", b"/u"),
        (b"/home/old", b"/home/old/a/b", b"/u/new/a/b", b"/u/new"),
        (b"/home/old/a/b", b"/home/old/a/b", b"/u/new/a/b", b"/u/new/a"),
        (b"/home", b"/home/old/a/b", b"/u/new/a/b", b"/u/new"),
        (b"/home", b"/home", b"/home", None),
        (b"/home/older", b"/home/older/a", b"/home/older/a", None),
        (b"/haypile-output/db", b"/haypile-output/db", b"/u/new/haypile-output/db", b"/u/new"),
    ],
)
def test_in_place_means_in_todays_home_folder(root, path, target, base):
    placement = in_place(backup(roots=[root], home=b"/home/old"), path, b"/u/new")
    assert (placement.path, placement.target, placement.base) == (path, target, base)


def test_everything_includes_a_source_that_the_newest_backup_lacks():
    roots = (b"/home/old", b"/mnt/photos")
    whole, lacking = backup(1, roots), backup(2, roots, gaps=(b"/mnt/photos",), complete=False)
    assert everything([backup(0, roots), whole]) == (Pick(whole),)
    assert everything([whole, lacking]) == (Pick(lacking, roots[0]), Pick(whole, roots[1]))


def test_another_computers_backups_stay_unless_it_is_long_gone():
    backups = [
        backup(-1, computer="lost"),
        backup(0, computer="lost"),
        backup(1, computer="busy"),
        backup(2, computer=""),
    ]
    backups += [backup(20, computer="busy"), backup(21, computer="this")]
    connected = START + timedelta(days=10)
    for days, left_alone in ((89, {"-1", "0", "1", "20"}), (90, {"0", "1", "20"})):
        now = connected + timedelta(days=days)
        assert of_other_computers(backups, "this", connected, now) == left_alone
