"""Every workload, beside stock Borg and those of restic, bupstash and Kopia that are on the PATH.

python -m tests.benchmarks.backup --work DIR [--rounds 3] [--chart FILE.svg] [WORKLOAD...]
"""

import argparse
import os
import shutil
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

from tests.benchmarks import report, workloads
from tests.benchmarks.tools import Borg, BorgZstd, Bupstash, Haypile, Kopia, Restic

STEPS = {
    "home": ("first", "again", "edited", "restore"),
    "tar": ("first", "restore"),
    "media": ("first", "restore"),
    "tiny": ("first", "again", "restore"),
    "image": ("first", "edited", "restore"),
    "cold": ("first",),
}


class Results:
    def __init__(self):
        self.costs = defaultdict(lambda: defaultdict(list))
        """By workload and step, then by tool: one for each round."""
        self.floors = defaultdict(list)
        self.stored = defaultdict(dict)


def one_round(name, source, tools, results):
    def prepare():
        if name == "cold":
            workloads.chill()
        else:  # Twice, since a machine may drop pages again during a slow first pass.
            workloads.warm(source)
            workloads.warm(source)

    prepare()
    results.floors[name].append(workloads.warm(source))
    for tool in tools:
        tool.create()
    for step in STEPS[name]:
        if step == "edited":
            workloads.edit(source)
        for tool in tools:
            if step in ("first", "edited"):
                prepare()
            cost = tool.restore() if step == "restore" else tool.back_up(step)
            results.costs[name, step][type(tool)].append(cost)
            if step == "first":
                results.stored[name][type(tool)] = tool.stored_bytes()
            if step == "restore":
                compare = ["diff", "-rq", "--no-dereference", source, tool.restored]
                subprocess.run(compare, check=True)


def measure(name, kinds, work, rounds, results):
    source = workloads.build("home" if name == "cold" else name, work)
    scratch = Path(tempfile.mkdtemp(dir=work))
    if name == "home":
        zstd = BorgZstd(scratch / "zstd", source)
        zstd.create()
        zstd.back_up("first")
        results.stored[name][BorgZstd] = zstd.stored_bytes()
    for number in range(rounds):
        order = kinds[::-1] if number % 2 else kinds
        tools = [kind(scratch / f"{kind.__name__}-{number}", source) for kind in order]
        one_round(name, source, tools, results)
        if name in ("tar", "media", "image"):
            for tool in tools:
                shutil.rmtree(tool.target.parent)
    return scratch  # Many files are deleted last: ext4 creates files slowly after a mass deletion.


def main():
    everything = [name for name in STEPS if name != "cold" or os.geteuid() == 0]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=everything)
    parser.add_argument("--work", type=Path, required=True, help="needs about 60 GB")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--chart", type=Path)
    parser.add_argument("--without", nargs="*", default=[], metavar="TOOL")
    options = parser.parse_args()
    peers = [kind for kind in (Restic, Bupstash, Kopia) if kind.program not in options.without]
    kinds = [Haypile, Borg, *(kind for kind in peers if kind.is_installed())]
    results, scratches = Results(), []
    try:
        for name in options.workloads:
            scratches.append(measure(name, kinds, options.work.resolve(), options.rounds, results))
    finally:  # What was measured is worth having, even if the run is cut short.
        print(report.tables(results, kinds), flush=True)
        if options.chart:
            options.chart.write_text(report.chart(results, kinds))
    for scratch in scratches:
        shutil.rmtree(scratch)


if __name__ == "__main__":
    main()
