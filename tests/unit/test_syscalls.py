"""The compiled calls, beside Python's own."""

import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.engine import syscalls

FIELDS = [name for name in dir(syscalls.Status) if name.startswith("st_")]
NAMES = st.binary(min_size=1, max_size=255).filter(
    lambda name: not {0, ord("/")} & set(name) and name not in (b".", b"..")
)


@pytest.fixture
def folder(source):
    descriptor = os.open(source, os.O_RDONLY)
    yield descriptor
    os.close(descriptor)


def values(status):
    return {name: getattr(status, name) for name in FIELDS}


@given(st.sets(NAMES, max_size=8))
def test_any_name_is_listed_as_it_is(tmp_path_factory, names):
    descriptor = os.open(tmp_path_factory.mktemp("names"), os.O_RDONLY)
    for name in names:
        os.mknod(name, dir_fd=descriptor)
    assert syscalls.names_in(descriptor, 8) == names
    os.close(descriptor)


@pytest.mark.parametrize("most", [10, 3000])
def test_a_long_listing_is_whole_or_ends_early(source, folder, most):
    names = {b"a rather long name, number %d" % number for number in range(3000)}
    for name in names:
        os.mknod(name, dir_fd=folder)
    found = syscalls.names_in(folder, most)
    assert found == names if most == 3000 else most < len(found) < len(names)


@pytest.mark.parametrize("time_ns", [0, -1, -(10**18) - 7, 1_700_000_000_123_456_789, 10**19 + 1])
def test_a_status_equals_pythons(source, folder, time_ns):
    (source / "file").write_bytes(b"abc")
    os.utime(source / "file", ns=(0, time_ns))
    (source / "link").symlink_to("nowhere")
    for path in (source, source / "file", source / "link", "/dev/null"):
        assert values(syscalls.lstat(os.fsencode(path))) == values(os.lstat(path))
    assert values(syscalls.fstat(folder)) == values(os.fstat(folder))
    with pytest.raises(FileNotFoundError):
        syscalls.lstat(b"absent", folder)


def test_all_but_plain_files_are_pointed_out(source, folder):
    for name, size in {"plain": 5, "large": 6, "untouched": 1}.items():
        (source / name).write_bytes(bytes(size))
    (source / "link").symlink_to("plain")
    names = [b"absent", b"large", b"link", b"plain", b"untouched"]
    statuses, odd = syscalls.lstat_all(folder, names, {b"untouched"}, 5)
    assert odd == [0, 1, 2, 4]
    assert [status and status.st_size for status in statuses] == [None, 6, 5, 5, None]


def test_a_stamp_follows_the_file_and_its_owner(source, folder):
    def stamp(context=0):
        return syscalls.stamps([syscalls.lstat(b"file", folder)], lambda *_: context)[0]

    (source / "file").touch()
    seen = {stamp(), stamp(), stamp(context=1)}
    for time_ns in (1, 10**9, 10**9 + 1):
        os.utime(source / "file", ns=(0, time_ns))
        seen.add(stamp())
    assert len(seen) == 5
