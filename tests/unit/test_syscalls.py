"""The compiled calls, beside Python's own."""

import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.engine import syscalls

FIELDS = [name for name in dir(syscalls.Status) if name.startswith("st_")]
OWNER = os.geteuid(), os.getegid()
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


def read_all(folder, names, room=1000, extras_of=lambda *_: "asked"):
    return syscalls.read_small(folder, names, 100, room, b"unwanted", lambda: None, extras_of)


def read(folder, name, **how):
    return next(iter(read_all(folder, [name], **how)), None)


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


def test_only_a_plain_small_steady_file_is_read_whole(source, folder):
    for name, content in {"empty": b"", "full": b"x" * 100, "large": b"x" * 101}.items():
        (source / name).write_bytes(content)
    (source / "link").symlink_to("full")
    os.mkfifo(source / "pipe")
    open_before = os.listdir("/proc/self/fd")

    assert read(folder, b"empty")[1:] == (b"", None)
    assert read(folder, b"full")[1:] == (b"x" * 100, None)
    assert [read(folder, name) for name in (b"large", b"link", b"pipe", b"absent")] == [None] * 4
    os.setxattr(source / "full", "user.tag", b"1")
    assert read(folder, b"full")[2] == "asked"
    for change in (lambda path: os.truncate(path, 50), lambda path: os.utime(path, (1, 1))):
        assert read(folder, b"full", extras_of=lambda *_, do=change: do(source / "full")) is None
    with pytest.raises(ZeroDivisionError):
        read(folder, b"full", extras_of=lambda *_: 1 / 0)
    assert os.listdir("/proc/self/fd") == open_before


@pytest.mark.parametrize("is_cached", [True, False])
def test_a_run_of_files_ends_where_one_changes_or_the_room_does(source, folder, is_cached):
    names = [b"%d" % number for number in range(6)]
    for name in names:
        (source / name.decode()).write_bytes(name * 50)
    open_before = os.listdir("/proc/self/fd")

    def contents(names, **how):
        for path in () if is_cached else source.iterdir():
            with path.open("rb") as file:
                os.fsync(file.fileno())
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        return [data for _, data, _ in read_all(folder, names, **how)]

    whole = [name * 50 for name in names]
    assert contents(names) == whole
    assert contents(names, room=149) == whole[:2]
    assert contents([*names[:3], b"absent", *names[3:]]) == whole[:3]
    os.setxattr(source / "4", "user.tag", b"1")
    assert contents(names, extras_of=lambda *_: os.utime(source / "4", (1, 1))) == whole[:4]
    assert contents(names, extras_of=lambda *_: os.stat(source / "absent")) == whole[:4]
    assert os.listdir("/proc/self/fd") == open_before
