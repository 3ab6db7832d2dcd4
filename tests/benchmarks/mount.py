"""Our mount beside `borg mount`, on the same repository.

python -m tests.benchmarks.mount --work DIR [--rounds 3]
"""

import argparse
import contextlib
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

from tests.benchmarks import workloads
from tests.benchmarks.tools import BIN, Haypile


@contextlib.contextmanager
def ours(tool, folder):
    tool.run(BIN / "haypile", "mount", "bench", folder)
    try:
        yield (folder / "latest").resolve()  # Like Borg's, a backup's own folder.
    finally:
        tool.run(BIN / "haypile", "unmount", "bench")


@contextlib.contextmanager
def borgs(tool, folder):
    process = subprocess.Popen([BIN / "borg", "mount", "-f", "::", folder], env=tool.environment)
    try:
        while not os.path.ismount(folder) and process.poll() is None:
            time.sleep(0.05)
        yield folder / os.listdir(folder)[0]
    finally:
        subprocess.run(["fusermount3", "-u", folder], check=True)
        process.wait()


def timed(*command):
    start = time.monotonic()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.monotonic() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    work = options.work.resolve()
    tiny, large = workloads.build("tiny", work), workloads.build("tar", work) / "home.tar"
    scratch = Path(tempfile.mkdtemp(dir=work))
    tool = Haypile(scratch, tiny)
    tool.create()
    tool.run(BIN / "haypile", "set", "bench", "--source", large)
    tool.back_up("only")
    folder = scratch / "mounted"
    folder.mkdir()
    listing, reading = {ours: [], borgs: []}, {ours: [], borgs: []}
    for _ in range(options.rounds):
        for mount in (ours, borgs):
            workloads.warm(tool.repository)
            workloads.warm(large)
            with mount(tool, folder) as backup:
                listing[mount].append(timed("ls", "-l", backup / tiny.relative_to("/")))
                reading[mount].append(timed("cmp", large, backup / large.relative_to("/")))
    print("| Work | Ours, s | `borg mount`, s |\n|---|---|---|")
    for title, times in [
        ("First listing, of 4,000 entries in a backup of 200,000 files", listing),
        (f"Reading and comparing a file of {large.stat().st_size / 1e9:.1f} GB", reading),
    ]:
        print(f"| {title} | {median(times[ours]):.2f} | {median(times[borgs]):.2f} |")
    shutil.rmtree(scratch)


if __name__ == "__main__":
    main()
