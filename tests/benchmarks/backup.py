"""First backup, unchanged backup and restore, beside stock Borg.

python -m tests.benchmarks.backup --work DIR [--rounds 3] [home] [tar] [media] [tiny]
"""

import argparse
import shutil
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median

from tests.benchmarks import workloads
from tests.benchmarks.tools import Borg, BorgZstd, Haypile

TARGETS = {
    "home": {"first": 0.65, "again": 0.40, "restore": 0.55},
    "tar": {"first": 1.15, "restore": 1.05},
    "media": {"first": 0.95, "restore": 0.95},
    "tiny": {"first": 0.50, "again": 0.30, "restore": 0.50},
}


def one_round(kind, source, folder, steps):
    tool = kind(folder, source)
    tool.create()
    workloads.warm(source)
    costs = {"first": tool.back_up("first")}
    stored = tool.stored_bytes()
    if "restore" in steps:
        costs["again"] = tool.back_up("again")
        costs["restore"] = tool.restore()
        subprocess.run(["diff", "-rq", "--no-dereference", source, tool.restored], check=True)
    return costs, stored


def measure(name, work, rounds):
    source = workloads.build(name, work)
    files = [path for path in source.rglob("*") if not path.is_symlink()]
    size = sum(path.stat().st_size for path in files if path.is_file())
    costs, stored = defaultdict(list), {}
    # Nothing is deleted between rounds: ext4 creates files slowly after a mass deletion.
    scratch = Path(tempfile.mkdtemp(dir=work))
    for number in range(rounds):
        for kind in (Borg, Haypile) if number % 2 else (Haypile, Borg):
            folder = scratch / f"{kind.__name__}-{number}"
            measured, stored[kind] = one_round(kind, source, folder, TARGETS[name])
            for step, cost in measured.items():
                costs[kind, step].append(cost)
    for step, target in TARGETS[name].items():
        report(f"{name}, {step}", costs[Haypile, step], costs[Borg, step], target)
    line = f"{name}: {sum(1 for _ in source.rglob('*')):,} entries, {size / 1e6:.0f} MB."
    line += f" Stored: ours {stored[Haypile] / 1e6:.0f} MB, Borg lz4 {stored[Borg] / 1e6:.0f} MB"
    if name == "home":
        _, zstd = one_round(BorgZstd, source, scratch / "zstd", ())
        line += f", Borg zstd,3 {zstd / 1e6:.0f} MB (ratio {stored[Haypile] / zstd:.3f})"
    return line, scratch


def report(title, ours, theirs, target):
    def middle(costs, field):
        return median(getattr(cost, field) for cost in costs)

    ratio = middle(ours, "seconds") / middle(theirs, "seconds")
    cells = [
        title,
        f"{middle(ours, 'seconds'):.1f}",
        f"{middle(theirs, 'seconds'):.1f}",
        f"{ratio:.2f}",
        f"{target:.2f}" + (" (missed)" if ratio > target else ""),
        f"{middle(ours, 'cpu_seconds'):.1f}",
        f"{middle(theirs, 'cpu_seconds'):.1f}",
        f"{max(cost.peak_bytes for cost in ours) / 1e6:.0f}",
    ]
    print("|", " | ".join(cells), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=list(TARGETS))
    parser.add_argument("--work", type=Path, required=True, help="needs about 45 GB")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    print(
        "| Work | Ours, s | Borg, s | Ratio | Target | Our CPU, s | Borg's CPU, s | Our peak, MB |"
    )
    print("|---|---|---|---|---|---|---|---|", flush=True)
    results = [measure(name, options.work.resolve(), options.rounds) for name in options.workloads]
    print("", *(line for line, _ in results), sep="\n", flush=True)
    for _, scratch in results:
        shutil.rmtree(scratch)


if __name__ == "__main__":
    main()
