import pytest

from app.domain.errors import Reason
from app.domain.plan import MAX_EXCLUSIONS, MAX_NAME_LENGTH, MAX_THREADS, Selection, Settings
from app.domain.settings import (
    MAX_PASSWORD_LENGTH,
    check_compression,
    check_password,
    check_settings,
)
from tests.support.plans import refused


def test_settings_are_stored_tidily():
    typed = Selection((b"/a/", b"//a", b"/b/../c/."), (b"/a/[x]", b"/a//[x]"), ("*.o", "*.o"))
    stored = check_settings(Settings(" Home ", typed, compression="ZSTD, 7"))
    assert stored == Settings(
        "Home", Selection((b"/a", b"/c"), (b"/a/[x]",), ("*.o",)), compression="zstd,7"
    )
    assert check_settings(stored) == stored


def test_the_limits_themselves_are_allowed():
    settings = Settings("é" * MAX_NAME_LENGTH, threads=MAX_THREADS, compression="zstd,22")
    assert check_settings(settings) == settings
    assert check_compression("zstd") == "zstd,3"


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        *((Settings(name), Reason.NAME_INVALID) for name in ("", " ", "a\nb", "\udce9")),
        (Settings("x" * (MAX_NAME_LENGTH + 1)), Reason.NAME_INVALID),
        *((Settings("a", threads=n), Reason.THREADS_INVALID) for n in (0, -1, MAX_THREADS + 1)),
        *(
            (Settings("a", compression=text), Reason.COMPRESSION_INVALID)
            for text in ("", "zstd,0", "zstd,23", "zstd,٣", "lz4,1", "gzip")
        ),
        (Settings("a", Selection(patterns=("",))), Reason.PATTERN_EMPTY),
        (
            Settings("a", Selection(patterns=("x",) * MAX_EXCLUSIONS, excluded_paths=(b"/x",))),
            Reason.TOO_MANY_EXCLUSIONS,
        ),
    ],
)
def test_bad_settings_are_refused(settings, reason):
    with refused(reason):
        check_settings(settings)


def test_a_new_password_must_be_one_that_can_be_typed_again():
    for good in (" ", "päss wörd ", "x" * MAX_PASSWORD_LENGTH):
        check_password(good)
    with refused(Reason.PASSWORD_EMPTY):
        check_password("")
    for bad in ("a\n", "a\rb", "a\0", "\udce9", "x" * (MAX_PASSWORD_LENGTH + 1)):
        with refused(Reason.PASSWORD_INVALID):
            check_password(bad)
