"""First backup, unchanged backup and restore over SSH on loopback, beside stock Borg.

python -m tests.benchmarks.ssh --work DIR [--rounds 3] [home] [tar] [media] [tiny]

Memory and CPU are the client's, ssh included. Both tools are served by the same Borg.
"""

import argparse
import shutil
import tempfile
from collections import defaultdict
from pathlib import Path

from tests.benchmarks import workloads
from tests.benchmarks.backup import one_round, report
from tests.benchmarks.tools import Borg, Haypile
from tests.support.sshd import Sshd

TARGETS = {
    "home": {"first": 1.0, "again": 0.35, "restore": 1.0},
    "tar": {"first": 1.0, "restore": 1.0},
    "media": {"first": 1.0, "restore": 1.0},
    "tiny": {"first": 1.0, "again": 0.35, "restore": 1.0},
}


def served_by(sshd, kind):
    def tool(folder, source):
        made = kind(folder, source)
        sshd.introduce(made.environment["HOME"])
        made.place = sshd.address(made.repository)
        if kind is Borg:
            made.environment |= {"BORG_REPO": made.place, "BORG_RSH": sshd.rsh()}
        return made

    return tool


def measure(name, source, scratch, sshd, rounds):
    costs = defaultdict(list)
    for number in range(rounds):
        for kind in (Borg, Haypile) if number % 2 else (Haypile, Borg):
            folder = scratch / f"{name}-{kind.__name__}-{number}"
            measured, _ = one_round(served_by(sshd, kind), source, folder, TARGETS[name])
            for step, cost in measured.items():
                costs[kind, step].append(cost)
    for step, target in TARGETS[name].items():
        report(f"{name}, {step}", costs[Haypile, step], costs[Borg, step], target)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=list(TARGETS))
    parser.add_argument("--work", type=Path, required=True, help="needs about 45 GB")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    work = options.work.resolve()
    sources = {name: workloads.build(name, work) for name in options.workloads}
    scratch = Path(tempfile.mkdtemp(dir=work))
    print(
        "| Work | Ours, s | Borg, s | Ratio | Target | Our CPU, s | Borg's CPU, s | Our peak, MB |"
    )
    print("|---|---|---|---|---|---|---|---|", flush=True)
    with Sshd(scratch / "server") as sshd:
        for name, source in sources.items():
            measure(name, source, scratch, sshd, options.rounds)
    shutil.rmtree(scratch)


if __name__ == "__main__":
    main()
