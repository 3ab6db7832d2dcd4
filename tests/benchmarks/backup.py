"""Every workload, beside stock Borg and those of restic, bupstash, Kopia and Vykar on the PATH.

python -m tests.benchmarks.backup --work DIR [--rounds 3] [--chart FILE.svg] [WORKLOAD...]
"""

import argparse
import json
import os
import shutil
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

from tests.benchmarks import report, workloads
from tests.benchmarks.tools import Borg, Bupstash, Haypile, Kopia, Restic, Vykar

STEPS = {
    "home": ("first", "again", "hourly", "restore"),
    "million": ("first", "again", "hourly"),
    "tiny": ("first", "restore"),
    "media": ("first", "restore"),
    "tar": ("first", "restore"),
    "image": ("first", "edited", "restore"),
    "cold": ("first",),
}
HOURS_IN_A_ROUND = 3
ONE_ROUND_ONLY = ("million",)  # Its round takes as long as those of all the others.


class Results:
    def __init__(self):
        self.costs = defaultdict(lambda: defaultdict(list))
        """By workload and step, then by tool: one for each run."""
        self.megabytes = defaultdict(lambda: defaultdict(list))
        """Likewise, by workload and what was measured."""

    def note(self, name, what, tool, size):
        self.megabytes[name, what][type(tool)].append(size / 1e6)


def hourly(name, source, tools, results):
    for tool in tools:
        tool.keep_two()
    for _ in range(HOURS_IN_A_ROUND):
        edited = workloads.edit_small_files(source)
        for tool in tools:
            subprocess.run(["cat", *edited], stdout=subprocess.DEVNULL, check=True)
            cost = tool.hourly()
            results.costs[name, "hourly"][type(tool)].append(cost)
            results.note(name, "written in an hour", tool, cost.written_bytes)
            if isinstance(tool, Haypile):
                results.note(name, "added in an hour", tool, json.loads(cost.output)[0]["added"])
    for tool in tools:
        results.note(name, "on this computer", tool, tool.state_bytes())
        assert not isinstance(tool, Haypile) or tool.backups() == 2


def one_round(name, source, tools, results):
    for tool in tools:
        tool.create()
    for step in STEPS[name]:
        if step == "hourly":
            hourly(name, source, tools, results)
            continue
        if step == "edited":
            workloads.edit_image(source)
        for tool in tools:
            if name == "cold":
                workloads.chill()
            elif step in ("first", "edited"):
                workloads.warm(source)
            cost = tool.restore() if step == "restore" else tool.back_up(step)
            results.costs[name, step][type(tool)].append(cost)
            if step == "first":
                results.note(name, "stored", tool, tool.stored_bytes())
            if step == "restore":
                compare = ["diff", "-rq", "--no-dereference", source, tool.restored]
                subprocess.run(compare, check=True)
                workloads.hollow_out(tool.target)


def measure(name, kinds, work, rounds, results):
    source = workloads.build("home" if name == "cold" else name, work)
    scratch = Path(tempfile.mkdtemp(dir=work))
    for number in range(1 if name in ONE_ROUND_ONLY else rounds):
        order = kinds[::-1] if number % 2 else kinds
        tools = [kind(scratch / f"{kind.__name__}-{number}", source) for kind in order]
        one_round(name, source, tools, results)
        for tool in tools:
            shutil.rmtree(tool.repository)
    return scratch


def main():
    everything = [name for name in STEPS if name != "cold" or os.geteuid() == 0]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=everything)
    parser.add_argument("--work", type=Path, required=True, help="needs about 25 GB")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--chart", type=Path)
    parser.add_argument("--without", nargs="*", default=[], metavar="TOOL")
    options = parser.parse_args()
    peers = (Borg, Restic, Bupstash, Kopia, Vykar)
    wanted = (kind for kind in peers if kind.__name__.lower() not in options.without)
    kinds = [Haypile, *(kind for kind in wanted if kind.is_installed())]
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
