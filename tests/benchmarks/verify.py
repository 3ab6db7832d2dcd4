"""A full check with its test restore, beside `borg check --verify-data` on the same repository.

python -m tests.benchmarks.verify --work DIR [--rounds 3] [home] [tar] [media] [tiny]

Haypile always reads from the disk, whereas Borg gets the repository in the page cache.
"""

import argparse
import tempfile
from pathlib import Path
from statistics import median

from tests.benchmarks import workloads
from tests.benchmarks.tools import BIN, Haypile

TARGET = 0.7


def measure(name, work, rounds, backups):
    source = workloads.build(name, work)
    with tempfile.TemporaryDirectory(dir=work) as scratch:
        tool = Haypile(Path(scratch), source)
        tool.create()
        for number in range(backups):
            tool.back_up(str(number))
        ours, theirs = [], []
        turns = [
            (ours, (BIN / "haypile", "verify", "bench", "--full")),
            (theirs, (BIN / "borg", "check", "--verify-data")),
        ]
        for number in range(rounds):
            for costs, command in turns[:: -1 if number % 2 else 1]:
                workloads.warm(tool.repository)
                costs.append(tool.run(*command))
    we, they = (median(cost.seconds for cost in costs) for costs in (ours, theirs))
    peak = max(cost.peak_bytes for cost in ours) / 1e6
    print(
        f"| {name} | {we:.1f} | {they:.1f} | {we / they:.2f} | {TARGET} | {peak:.0f} |", flush=True
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=["home", "tar", "media", "tiny"])
    parser.add_argument("--work", type=Path, required=True, help="needs about 6 GB")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--backups", type=int, default=1, help="more favour Haypile")
    options = parser.parse_args()
    print("| Work | Ours, s | Borg, s | Ratio | Target | Our peak, MB |\n|---|---|---|---|---|---|")
    for name in options.workloads:
        measure(name, options.work.resolve(), options.rounds, options.backups)


if __name__ == "__main__":
    main()
