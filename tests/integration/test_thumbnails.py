import io
import os
import random
from datetime import UTC, datetime
from pathlib import Path

import pytest
from PIL import Image

from app.catalog.local_files import LocalFiles
from app.catalog.thumbnails import ThumbnailCache
from app.desktop.folders import Folders
from app.domain.destination import PasswordStorage
from app.domain.plan import Selection, Settings
from tests.support.cloud_plans import CloudDriver
from tests.support.files import write_file
from tests.support.photos import photo, write_photo
from tests.support.repairs import overwrite
from tests.support.waiting import TIMEOUT, wait_for


def plain(colour):
    Image.new("RGB", (800, 600), colour).save(saved := io.BytesIO(), "BMP")
    return saved.getvalue()


def colour_of(jpeg):
    return jpeg and tuple(
        round(part / 255) for part in Image.open(io.BytesIO(jpeg)).getpixel((9, 9))
    )


def photos_of(service, plan):
    return service.browse.view(plan, plan.destinations[0].repository_id).photos()


def make(service, plan):
    entries, made = photos_of(service, plan), {}

    def keep(entry, jpeg):
        made[os.path.basename(entry.path).decode()] = jpeg

    job = service.thumbnails.make(plan, plan.destinations[0].repository_id, lambda: entries, keep)
    wait_for(lambda: len(made) == len(entries))
    return job, made


def cached(service, plan):
    repository_id = plan.destinations[0].repository_id
    return service.thumbnails.cached(plan, repository_id, photos_of(service, plan))


def test_the_list_has_each_picture_once_and_no_icons_of_programs(service, tmp_path, back_up):
    source = tmp_path / ".hidden source"
    for year, name in enumerate(("old.JPG", "gone.heic", "edited.png", "\udcff.jpeg"), 2001):
        write_photo(source / name, b"x", datetime(year, 6, 1, tzinfo=UTC))
    for name in (".themes/icon.png", "._old.JPG", "logo.svg", "notes.txt", "album.jpg/a.txt"):
        write_file(source / name, b"x")
    (source / "link.jpg").symlink_to("old.JPG")
    settings = Settings("Home", Selection((bytes(source),), presets=()))
    plan = service.plans.create(
        settings, [bytes(tmp_path / "drive")], None, PasswordStorage.NOWHERE, False
    )
    back_up(plan)
    (source / "gone.heic").unlink()
    write_photo(source / "edited.png", b"more", datetime(2010, 6, 1, tzinfo=UTC))
    back_up(plan)
    found = [
        (os.path.basename(one.path), one.size, one.presence) for one in photos_of(service, plan)
    ]
    assert found == [
        (b"edited.png", 4, "present"),
        (b"\xff.jpeg", 1, "present"),
        (b"gone.heic", 1, "deleted"),
        (b"old.JPG", 1, "present"),
    ]


def test_a_bad_or_damaged_picture_costs_only_its_own_thumbnail(service, source, plan, back_up):
    noise = Image.frombytes("RGB", (600, 400), random.Random(0).randbytes(720_000))
    noise.save(source / "damaged.png")
    write_file(source / "not a picture.jpg", b"text")
    write_file(source / "red.bmp", plain("red"))
    back_up(plan)
    segments = Path(os.fsdecode(plan.destinations[0].address)).glob("data/*/*")
    overwrite(max(segments, key=os.path.getsize), 300_000, 10)
    _job, made = make(service, plan)
    assert {name: colour_of(jpeg) for name, jpeg in made.items()} == {
        "damaged.png": None,
        "not a picture.jpg": None,
        "red.bmp": (1, 0, 0),
    }


@pytest.mark.parametrize("encrypted", [True, False])
def test_the_cache_is_unreadable_on_disk_and_cleared_by_erasing_even_without_the_drive(
    service, source, tmp_path, home, back_up, encrypted
):
    secret = write_file(source / "secret.jpg", photo(1))
    write_file(source / "other.txt", b"text")
    settings, drive = Settings("Home", Selection((bytes(source),))), tmp_path / "drive"
    plan = service.plans.create(settings, [bytes(drive)], None, PasswordStorage.FILE, encrypted)
    back_up(plan)
    assert cached(service, plan) == [None]
    job, made = make(service, plan)
    back_up(plan)
    job.wait(TIMEOUT)
    drive.rename(tmp_path / "away")
    assert cached(service, plan) == [jpeg := made["secret.jpg"]]
    stored = [path.read_bytes() for path in home.rglob("*") if path.is_file()]
    assert not any(jpeg[1000:1040] in data for data in stored)

    for job in service.erasing.start(plan, [bytes(secret)], exclude=True):
        job.wait(TIMEOUT)
    assert not list(home.rglob("*.thumbnails*"))
    (tmp_path / "away").rename(drive)
    make(service, plan)
    service.erasing.resume(plan, plan.destinations[0].repository_id).wait(TIMEOUT)
    assert not list(home.rglob("*.thumbnails*"))


def test_a_current_file_saves_the_download_only_if_it_is_the_same(
    service, source, webdav, tmp_path
):
    cloud = CloudDriver(service, webdav, source, tmp_path).create()
    same = write_file(source / "same.bmp", plain("red") + random.Random(0).randbytes(500_000))
    cloud.back_up()
    holding_it = max(cloud.segments(), key=os.path.getsize)
    changed = write_file(source / "changed.bmp", plain("lime"))
    cloud.back_up()
    before = changed.stat()
    changed.write_bytes(plain("blue"))
    os.utime(changed, ns=(before.st_atime_ns, before.st_mtime_ns))
    overwrite(holding_it, 200_000, 10)
    _job, made = make(service, cloud.plan)
    assert {name: colour_of(jpeg) for name, jpeg in made.items()} == {
        same.name: (1, 0, 0),
        changed.name: (0, 1, 0),
    }


def test_the_cache_keeps_the_newest_within_its_bound(home):
    files = LocalFiles.of(Folders.from_environment(), "repository", os.urandom(32))
    cache = ThumbnailCache(files, max_bytes=2_000_000)
    for number in range(0, 400, 4):
        cache.add({number + more: bytes(20_000) for more in range(4)})
    assert files.thumbnails.stat().st_size < 2_200_000
    assert cache.get([0, 399]) == [None, bytes(20_000)]
