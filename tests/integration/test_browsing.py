"""What the catalog answers about real backups, as it was written and as it is rebuilt."""

import os
import shutil
import time
from dataclasses import replace
from datetime import date
from itertools import product

from app.catalog import pages
from app.catalog.moves import KnownMoves
from app.domain.backup import ChangeKind, ListingOptions, Presence, SortKey
from app.domain.file_kinds import FileKind
from app.domain.period import Period
from app.domain.search import SearchFilter
from tests.support.plans import delete_backups

WITH_DELETED = ListingOptions(show_deleted=True)


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content)


def names(found):
    return [os.fsdecode(os.path.basename(one.path)) for one in found]


def view_of(service, plan):
    return service.browse.view(plan, plan.destinations[0].repository_id)


def whereabouts_of(service, plan):
    return service.browse.whereabouts(plan, plan.destinations[0].repository_id)


def every_answer(view, whereabouts, top):
    backups = view.backups()
    folders = [top, top + b"/Docs", top + b"/Old"]
    return (
        [replace(backup, added=None) for backup in backups],
        [
            (one.path, one.mode, one.size, one.backup.id, one.presence, one.deleted)
            for found in (
                *(view.listing(b, f, WITH_DELETED).entries for b, f in product(backups, folders)),
                view.versions(top + b"/Docs/notes"),
                view.search("o"),
                whereabouts.recently_deleted(),
            )
            for one in found
        ],
        [whereabouts.compare(old, new) for old, new in product(backups, backups)],
        [view.usage(*question) for question in product(backups, folders, (False, True))],
    )


def test_three_backups_read_the_same_when_written_and_when_rebuilt(
    service, source, plan, back_up, monkeypatch
):
    monkeypatch.setattr(pages, "NEAR_AN_END", 0)
    monkeypatch.setattr(pages, "_ROWS_IN_A_BLOCK", 2)
    top = os.fsencode(source)
    write(source, {"Docs/notes": "one", "Docs/touched": "same", "Docs/gone": "12345"})
    write(source, {"Old/moved": "m" * 900, "Old/lost": "l" * 70, "Old/.lock": ""})
    back_up(plan)
    write(source, {"Docs/notes": "number two", "Docs/Zebra": "z" * 40})
    os.utime(source / "Docs/touched", (1, 1))
    (source / "Docs/gone").unlink()
    (source / "Old/moved").rename(source / "moved")
    back_up(plan)
    write(source, {"Docs/notes": "one", "Docs/late": "x"})
    shutil.rmtree(source / "Old")
    back_up(plan)
    view, whereabouts = view_of(service, plan), whereabouts_of(service, plan)
    first, second, third = view.backups()

    def docs(backup, options=WITH_DELETED):
        return view.listing(backup, top + b"/Docs", options).entries

    assert view.top(third) == top
    assert names(docs(first)) == ["gone", "notes", "touched"]
    assert names(docs(third, ListingOptions())) == ["late", "notes", "touched", "Zebra"]
    gone = docs(third)[0]
    assert (gone.presence, gone.deleted, gone.backup) == (Presence.DELETED, second.time, first)
    assert view.entry(second, top + b"/Docs").size == 10 + 4 + 40

    by_size = replace(WITH_DELETED, sort=SortKey.SIZE, descending=True)
    assert names(docs(third, by_size)) == ["Zebra", "gone", "touched", "notes", "late"]
    page = view.listing(third, top + b"/Docs", replace(by_size, offset=1, limit=2))
    assert (names(page.entries), page.total) == (["gone", "touched"], 5)

    for sort, *flags in product(SortKey, *[(False, True)] * 3):
        options = ListingOptions(
            sort=sort, descending=flags[0], folders_first=flags[1], show_deleted=flags[2]
        )
        for folder in (top, top + b"/Docs"):
            whole = view.listing(third, folder, options).entries
            for at in range(len(whole) + 2):
                page = view.listing(third, folder, replace(options, offset=at, limit=2))
                assert (page.entries, page.total) == (whole[at : at + 2], len(whole))
            paged = view.pages(third, folder, options)
            assert paged.listing(0, 1).total == len(whole)
            for at in range(len(whole) + 1):
                assert tuple(paged.entries(at, 2)) == whole[at : at + 2]

    versions = view.versions(top + b"/Docs/notes")
    assert [(one.size, one.backup) for one in versions] == [(3, third), (10, second)]
    assert len(view.versions(top + b"/Docs/touched")) == 1
    assert names(whereabouts.recently_deleted()) == ["Old", "lost", "gone", ".lock"]

    changes = whereabouts.compare(first, second)
    assert {(one.kind, one.path[len(top) :]) for one in changes.changes} == {
        (ChangeKind.ADDED, b"/Docs/Zebra"),
        (ChangeKind.CHANGED, b"/Docs/notes"),
        (ChangeKind.REMOVED, b"/Docs/gone"),
        (ChangeKind.MOVED, b"/Old/moved"),
    }
    assert (changes.sizes[ChangeKind.REMOVED], changes.sizes[ChangeKind.MOVED]) == (5, 900)
    cut = whereabouts.compare(first, second, limit=1)
    assert (len(cut.changes), cut.counts) == (1, changes.counts)

    assert [one.size for one in view.usage(second, top)] == [900, 70, 54]
    (added,) = view.usage(second, top, added_only=True)
    assert (added.path, added.is_folder, added.size) == (top + b"/Docs", True, 50)

    written = every_answer(view, whereabouts, top)
    service.browse.forget()
    whereabouts = replace(whereabouts, _known_moves=KnownMoves())
    assert view.backups() == []
    service.browse.refresh(plan, plan.destinations[0].repository_id).wait()
    assert every_answer(view, whereabouts, top) == written


def test_search_ignores_case_and_accents_and_takes_odd_characters_as_text(
    service, source, plan, back_up
):
    odd = ["100%", "a_b", "it's", 'say "hi"', "back\\slash", "star*", "Résumé 2024", "ÜBER"]
    write(source, dict.fromkeys([*odd, "axb", ".dot", "Tax/return", "Gift/return"], ""))
    back_up(plan)
    view = view_of(service, plan)

    texts = ["%", "_", "'", '"', "\\", "ar*", "2024 RESUME", "uber"]
    assert [names(view.search(text)) for text in texts] == [[name] for name in odd]
    assert [one.path for one in view.search("tax/ret")] == [os.fsencode(source / "Tax/return")]
    assert len(view.search("return")) == 2
    assert len(view.search("t", limit=3)) == 3
    in_order = names(view.listing(view.at(None), os.fsencode(source)).entries)
    assert (in_order[:3], in_order[-2:]) == (["Gift", "Tax", "100%"], ["ÜBER", ".dot"])
    assert view.search("") == view.search(source.parent.name) == []


def test_only_a_star_is_special_in_a_search_and_it_loses_no_name(service, source, plan, back_up):
    files = ["a.jpg", "Café.JPG", "a.jpg.bak", "2*3.jpg~", "my photo 1.png", "a?b", "a[1]", "aba"]
    write(source, dict.fromkeys([*files, "Trip/sea.jpg", "a" * 250, "x\udcff.jpg"], ""))
    back_up(plan)
    view = view_of(service, plan)

    pictures = {"a.jpg", "Café.JPG", "sea.jpg", "x\udcff.jpg"}
    for text, expected in {
        "*.jpg": pictures,
        " *.JPG ": pictures,
        "cafe *.jpg": {"Café.JPG"},
        "CAFE*": {"Café.JPG"},
        "*3.j": {"2*3.jpg~"},
        "my photo*": {"my photo 1.png"},
        "*jpg*bak": {"a.jpg.bak"},
        "*bak*jpg*": set(),
        "ab*ba": set(),
        "a?*": {"a?b"},
        "*[1]": {"a[1]"},
        "trip/*": {"sea.jpg"},
        "tr*p/s*": {"sea.jpg"},
        "\N{FULLWIDTH ASTERISK}": {"2*3.jpg~"},
        "*a" * 200 + "*b*": set(),
        "*a" * 200 + "*": {"a" * 250},
    }.items():
        assert set(names(view.search(text))) == expected, text
    assert names(view.search("*", limit=1)) == ["2*3.jpg~"]


def test_search_filters_by_kind_and_finds_the_version_of_a_period(service, source, plan, back_up):
    def dated(name, content, *moment):
        write(source, {name: content})
        os.utime(source / name, (time.mktime((*moment, 0, 0, -1)),) * 2)

    write(source, {"a.HEIC": "", "a.pdf/inside": "", "a/.png": ""})
    dated("a.odt", "march", 2020, 3, 31, 23, 59, 59)
    back_up(plan)
    dated("a.odt", "in april", 2020, 4, 1, 0, 0, 0)
    back_up(plan)
    view = view_of(service, plan)

    def found(kind=None, *days):
        entries = view.search("*", only=SearchFilter(kind, Period(*days)))
        judged = whereabouts_of(service, plan).of(entries)
        assert {one.presence for one in judged} <= {Presence.PRESENT}
        return [(name, one.size) for name, one in zip(names(judged), judged, strict=True)]

    assert found(FileKind.PICTURE) == [("a.HEIC", 0)]
    assert found(FileKind.DOCUMENT) == [("a.odt", 8)]
    assert [name for name, _ in found(FileKind.FOLDER)] == ["a", "a.pdf", "source"]
    assert found(None, date.min, date(2020, 3, 31)) == [("a.odt", 5)]
    assert found(FileKind.DOCUMENT, date(2020, 4, 1), date.max) == [("a.odt", 8)]
    assert found(FileKind.PICTURE, None, date(2020, 4, 1)) == []


def test_files_of_a_missing_source_are_unread_and_not_deleted(
    service, source, plan, back_up, tmp_path
):
    disk = tmp_path / "disk"
    write(source, {"kept": "k"})
    write(disk, {"photo": "p"})
    selection = replace(plan.settings.selection, sources=(os.fsencode(source), os.fsencode(disk)))
    plan = service.plans.edit(plan.id, lambda settings: replace(settings, selection=selection))
    back_up(plan)
    shutil.rmtree(disk)
    back_up(plan)
    view, whereabouts = view_of(service, plan), whereabouts_of(service, plan)
    whole, partial = view.backups()

    assert (whole.complete, partial.complete) == (True, False)
    (photo,) = view.listing(partial, os.fsencode(disk), WITH_DELETED).entries
    assert (photo.presence, photo.deleted, photo.backup) == (Presence.UNREAD, None, whole)
    assert whereabouts.recently_deleted() == []
    assert [one.kind for one in whereabouts.compare(whole, partial).changes] == [ChangeKind.UNREAD]


def test_pages_name_the_right_backups_after_one_is_deleted(
    service, source, plan, back_up, monkeypatch
):
    monkeypatch.setattr(pages, "NEAR_AN_END", 0)
    back_up(plan)
    write(source, dict.fromkeys("abcd", "text"))
    back_up(plan)
    (source / "b").unlink()
    back_up(plan)
    view = view_of(service, plan)
    first, second, third = view.backups()
    paged = view.pages(third, os.fsencode(source), WITH_DELETED)
    paged.listing(0, 1)
    assert [one.backup for one in paged.entries(1, 2)] == [second, third]

    delete_backups(service, plan, plan.destinations[0].repository_id, [first.name]).wait()

    assert [one.backup for one in paged.entries(1, 2)] == [second, third]
