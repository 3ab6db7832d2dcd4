"""The files that the benchmarks back up. Each is built once in the work folder."""

import random
import shutil
import subprocess
import time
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


def _tiny(folder, work):
    noise = random.Random(2)
    for number in range(4000):
        (folder / str(number)).mkdir()
        for name in range(50):
            (folder / str(number) / f"{name}.txt").write_text(noise.randbytes(50).hex())


BUILDERS = {"home": _home, "tar": _tar, "media": _media, "tiny": _tiny}


def build(name, work):
    folder = Path(work, "sources", name)
    if not folder.exists():
        draft = folder.with_suffix(".draft")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        BUILDERS[name](draft, work)
        draft.rename(folder)
        time.sleep(3)  # A file that has only just changed is read again by the next backup.
    return folder


def warm(folder):
    """Into the page cache. Borg's chunker evicts what it reads, so this comes before each run."""
    find = ["find", folder, "-type", "f", "-exec", "cat", "{}", "+"]
    subprocess.run(find, stdout=subprocess.DEVNULL, check=True)
