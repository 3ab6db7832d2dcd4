from app.domain.backup import Root
from app.domain.damage import Damage, Harm, HarmedFiles
from app.domain.destination import Destination
from app.domain.erase import EraseReport, PathMentions, unlisted, unnamed, without
from app.domain.location import Cloud, CloudKind
from app.domain.plan import Selection
from ui.text import erasing


def test_excluding_drops_erased_sources_and_names_the_rest_as_the_plan_does():
    roots = [Root(b"/link", b"/real"), Root(b"/other/in", b"/other/in")]
    selection = Selection((b"/link", b"/other/in"), excluded_paths=(b"/link/known",))

    paths = [b"/real/new", b"/real/known/below", b"/other", b"/elsewhere"]

    assert without(selection, paths, roots) == Selection(
        (b"/link",), excluded_paths=(b"/link/known", b"/link/new")
    )


def test_a_log_loses_the_lines_with_the_name_in_any_spelling():
    path = b"/home/caf\xe9 (1).txt"
    text = path.decode(errors="surrogateescape")
    kept = "/home/my-caf\udce9 (1).txt\n"
    log = f"{path!r}\n{kept}cannot read {text}: no\n{text!r}"

    assert PathMentions([path]).removed_from(log) == kept


def test_the_history_and_a_damage_report_lose_only_what_was_erased():
    assert unnamed(b"/a/b/c", [b"/a/b"]) == "/a/…".encode()
    assert unnamed(b"/a/bc", [b"/a/b"]) == b"/a/bc"

    def damage(*groups):
        return Damage(files=tuple(HarmedFiles(Harm.ZEROED, ("x",), paths) for paths in groups))

    assert unlisted(damage((b"/a/b", b"/a/c"), (b"/a/b/d",)), [b"/a/b"]) == damage((b"/a/c",))


def test_an_erasure_that_was_stopped_everywhere_has_no_remains_to_name():
    assert erasing.remains([], {}) == []


def test_erasing_in_a_cloud_says_that_the_provider_may_keep_the_data():
    destination = Destination("0" * 64, Cloud(CloudKind.B2, "", "bucket"), True)
    (line,) = erasing.remains([EraseReport(destination)], {})
    assert line.startswith("“bucket” may keep deleted data in versions, snapshots or a trash")
