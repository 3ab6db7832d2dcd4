"""Runs faults, as root: python -m tests.faults --seeds 0-1514 --log FILE."""

import argparse
import functools
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

_INSIDE = "HAYPILE_FAULTS_IN"
_FIRST_CLOUD_SEED = 1015


def _options():
    parser = argparse.ArgumentParser(prog="python -m tests.faults")
    parser.add_argument("cases", nargs="*", metavar="OPERATION:FAULT:SEED")
    parser.add_argument("--seeds", metavar="FIRST-LAST", help="each seed picks its own case")
    parser.add_argument(
        "--log", type=Path, help="gets a line a fault; what passed is not run again"
    )
    parser.add_argument("--jobs", type=int, default=1, help="how many run at once; needs --log")
    options = parser.parse_args()
    if options.jobs > 1 and not options.log:
        parser.error("--jobs needs --log")
    return options


def _read(log):
    """The last result of each seed."""
    lines = log.read_text().splitlines() if log and log.exists() else []
    return {facts["seed"]: facts for facts in map(json.loads, lines)}


def _chosen(options):
    from tests.faults.cases import cases
    from tests.faults.cloud.cases import cloud_cases

    for case in options.cases:
        operation, fault, seed = case.split(":")
        yield int(seed), operation, fault
    if options.seeds:
        first, last = map(int, options.seeds.split("-"))
        passed = {seed for seed, facts in _read(options.log).items() if not facts["finding"]}
        every = cases()[:_FIRST_CLOUD_SEED] + cloud_cases()
        for seed in sorted(set(range(first, last + 1)) - passed):
            yield seed, *every[seed % len(every)]


def _run(options, root):
    """The name of `root` is the number of this job."""
    from tests.faults import processes
    from tests.faults.cases import ON_SERVER
    from tests.faults.cloud.computers import SERVERS, Computers
    from tests.faults.cloud.trial import CloudTrial
    from tests.faults.computer import Computer
    from tests.faults.trial import Trial

    # A shell starts background jobs with Ctrl-C ignored, and every child would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    processes.prepare()
    results = []

    @functools.cache
    def computer_for(has_server):
        return Computer(root / ("with-server" if has_server else "with-drive"), has_server)

    computers_with = functools.cache(lambda kind: Computers(root / kind, kind))

    for case in _chosen(options):
        if case[0] % options.jobs != int(root.name):
            continue
        if (kind := case[1].partition("-")[0]) in SERVERS:
            trial = CloudTrial(computer := computers_with(kind), *case)
        else:
            trial = Trial(computer := computer_for(case[1].startswith(ON_SERVER)), *case)
        finding, start = None, time.monotonic()
        try:
            trial.run()
        except Exception as error:
            finding = str(error) if type(error) is AssertionError else traceback.format_exc()
            finding = finding or traceback.format_exc()
            trial.facts["said"] = computer.recent_output()
        computer.reaper.end_all()
        results.append(
            trial.facts | {"seconds": round(time.monotonic() - start, 1), "finding": finding}
        )
        print("{operation}:{fault}:{seed}".format(**trial.facts), finding or "passed", flush=True)
        if options.log:
            with options.log.open("a") as log:
                print(json.dumps(results[-1]), file=log)
    return results


def _start_job(root):
    root.mkdir()
    # When the namespace's first process ends, so do all its processes and mounts.
    alone = ["unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
    again = [sys.executable, "-Xutf8", "-m", "tests.faults", *sys.argv[1:]]
    return subprocess.Popen([*alone, *again], env=os.environ | {_INSIDE: str(root)})


def main():
    options = _options()
    if _INSIDE in os.environ:
        results = _run(options, Path(os.environ[_INSIDE]))
        return 0 if options.log else _summarise(results)
    with tempfile.TemporaryDirectory(prefix="faults-") as root:
        jobs = [_start_job(Path(root, str(number))) for number in range(options.jobs)]
        code = max(abs(job.wait()) for job in jobs)
    return max(code, _summarise(_read(options.log).values())) if options.log else code


def _summarise(results):
    for key in ("operation", "fault", "recovery"):
        print(dict(sorted(Counter(each.get(key, "none") for each in results).items())))
    findings = sum(bool(each["finding"]) for each in results)
    print(f"{len(results)} faults, {findings} findings")
    return int(findings > 0)


sys.exit(main())
