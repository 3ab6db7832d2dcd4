"""The files that the benchmarks back up. Each is built once in the work folder."""

import os
import random
import shutil
import subprocess
import time
from functools import cache, partial
from pathlib import Path


def _home(folder, work):
    ask = ["python3", "-c", "import sysconfig; print(sysconfig.get_path('stdlib'))"]
    python = subprocess.check_output(ask, text=True).strip()
    for tree in ("/usr/share", "/usr/include", python):
        subprocess.run(["cp", "-a", tree, folder], check=False)


def _tar(folder, work):
    subprocess.run(["tar", "-cf", folder / "home.tar", "-C", build("home", work), "."], check=True)


def _media(folder, work):
    noise = random.Random(1)
    for number in range(250):
        (folder / f"photo {number}.jpg").write_bytes(noise.randbytes(4_000_000))


def _tiny(folder, work, folders=4000, files=50):
    noise = random.Random(2)
    for number in range(folders):
        (folder / str(number)).mkdir()
        for name in range(files):
            with open(f"{folder}/{number}/{name}.txt", "wb", buffering=0) as file:
                file.write(noise.randbytes(50).hex().encode())


def _image(folder, work):
    """4 GB, of which every eighth stretch of 32 MB holds data."""
    with open(build("tar", work) / "home.tar", "rb") as data, open(folder / "disk.img", "wb") as to:
        for offset in range(0, 4 << 30, 256 << 20):
            os.pwrite(to.fileno(), data.read(32 << 20), offset)
        to.truncate(4 << 30)


def _huge(folder, work):
    noise = random.Random(3)
    with open(folder / "huge.bin", "wb") as file:
        for _ in range(20_000):  # Distinct, and a tenth of it does not compress.
            file.write(noise.randbytes(100_000) * 10)


BUILDERS = {
    "home": _home,
    "tar": _tar,
    "media": _media,
    "tiny": _tiny,
    "image": _image,
    "million": partial(_tiny, folders=20_000),
    "millions": partial(_tiny, folders=40_000),
    "flat": partial(_tiny, folders=1, files=1_000_000),
    "huge": _huge,
}


def build(name, work):
    folder = Path(work, "sources", name).resolve()
    if not folder.exists():
        draft = folder.with_suffix(".draft")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        BUILDERS[name](draft, work)
        draft.rename(folder)
        _let_settle()
    return folder


def edit_image(folder):
    """Overwrites 100 scattered pages."""
    noise = random.Random()
    with open(folder / "disk.img", "r+b") as file:
        for _ in range(100):
            offset = noise.randrange(16) * (256 << 20) + noise.randrange(32 << 20)
            os.pwrite(file.fileno(), noise.randbytes(4096), offset)
    _let_settle()


def edit_small_files(folder):
    """Overwrites a few bytes in 200 files of under 64 kB, and returns those."""
    noise = random.Random()
    chosen = noise.sample(_small_files(folder), 200)
    for path in chosen:
        with open(path, "r+b") as file:
            file.write(noise.randbytes(8).hex().encode())
    _let_settle()
    return chosen


@cache
def _small_files(folder):
    find = ["find", folder, "-type", "f", "-size", "-64k", "-size", "+15c", "-print0"]
    return subprocess.check_output(find).split(b"\0")[:-1]


def hollow_out(folder):
    """Frees its space. The files stay, since ext4 creates files slowly after a mass deletion."""
    subprocess.run(
        ["find", folder, "-type", "f", "-exec", "truncate", "-s0", "{}", "+"], check=True
    )


def warm(folder):
    """Into the page cache. Twice, since a machine may drop pages again during a slow first pass."""
    script = 'find "$1" -type f -print0 | xargs -0 -P8 -n2000 cat'
    for _ in range(2):
        subprocess.run(["sh", "-c", script, "sh", folder], stdout=subprocess.DEVNULL, check=True)


def chill():
    """Empties the page cache, which only root may do."""
    os.sync()
    Path("/proc/sys/vm/drop_caches").write_text("3")


def _let_settle():
    time.sleep(3)  # A file that has only just changed is read again by the next backup.
