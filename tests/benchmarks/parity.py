"""What parity adds to a first backup and to a small one, and how long a repair takes.

python -m tests.benchmarks.parity --work DIR [--megabytes 200 2000]

The small backup's extra time must not grow with the repository.
"""

import argparse
import os
import random
import tempfile
from pathlib import Path

from tests.benchmarks.tools import BIN, Haypile

MEGABYTE = 10**6
ADDED_MEGABYTES = 5
PLACES = 4


def write(path, megabytes):
    with path.open("wb") as file:
        for _ in range(megabytes):
            file.write(os.urandom(MEGABYTE))


def overwrite_one_percent(repository):
    for segment in repository.glob("data/*/*"):
        size = segment.stat().st_size
        with segment.open("r+b") as file:
            for _ in range(PLACES if size > MEGABYTE else 0):
                file.seek(random.randrange(size - size // 100))
                file.write(os.urandom(size // 100 // PLACES))


def measure(work, megabytes):
    (source := work / "source").mkdir()
    plain, covered = tools = [Haypile(work / name, source) for name in ("plain", "covered")]
    for tool in tools:
        tool.create()
    covered.run(BIN / "haypile", "set", "bench", "--parity", "5")
    cells = [megabytes]
    for name, size in (("first", megabytes), ("small", ADDED_MEGABYTES)):
        write(source / name, size)
        without, with_parity = (tool.back_up(name) for tool in tools)
        cells.append(f"{without.seconds:.1f} / {with_parity.seconds:.1f}")
    cells.append(f"{covered.stored_bytes() / plain.stored_bytes() - 1:.1%}")
    overwrite_one_percent(covered.repository)
    source.rename(work / "away")  # So that only parity can help.
    repair = covered.run(BIN / "haypile", "verify", "bench", "--full", "--repair")
    covered.run(BIN / "borg", "check", "--verify-data")
    cells += [f"{repair.seconds:.1f}", f"{repair.peak_bytes / MEGABYTE:.0f}"]
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, required=True, help="needs 3.5 times the largest size")
    parser.add_argument("--megabytes", type=int, nargs="+", default=[200, 2000])
    options = parser.parse_args()
    print("| MB | First backup, s without / with | Small backup | Space | Repair, s | Peak, MB |")
    print("|---|---|---|---|---|---|", flush=True)
    for megabytes in options.megabytes:
        with tempfile.TemporaryDirectory(dir=options.work) as scratch:
            measure(Path(scratch).resolve(), megabytes)


if __name__ == "__main__":
    main()
