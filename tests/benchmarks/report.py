"""The benchmark's results, as Markdown tables and one chart."""

from statistics import median

from tests.benchmarks.tools import Haypile

TARGETS = {
    ("home", "first"): 0.6,
    ("home", "hourly"): 0.6,
    ("home", "restore"): 0.7,
    ("million", "first"): 0.6,
    ("million", "hourly"): 0.5,
    ("tiny", "first"): 1.0,
    ("tiny", "restore"): 1.0,
    ("media", "first"): 0.75,
    ("media", "restore"): 0.75,
    ("tar", "first"): 0.65,
    ("tar", "restore"): 0.55,
}
"""Our time over the fastest peer's."""
_COLOURS = ("#2a78d6", "#8a8f98", "#e08a2e", "#3a9e6f", "#a266c9", "#c9526b")


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _middle(costs, field="seconds"):
    return median(getattr(cost, field) for cost in costs)


def _complete(results, kinds):
    return {row: costs for row, costs in results.costs.items() if len(costs) == len(kinds)}


def tables(results, kinds, targets=TARGETS):
    """Haypile is the first of `kinds`."""
    names = [kind.name for kind in kinds]
    wall, effort, sizes = [], [], []
    for row, costs in _complete(results, kinds).items():
        seconds = [_middle(costs[kind]) for kind in kinds]
        ratio, target = seconds[0] / min(seconds[1:]), targets.get(row)
        cells = [f"**{each:.2f}**" if each == min(seconds) else f"{each:.2f}" for each in seconds]
        verdict = f"{target:.2f}{' (missed)' if ratio > target else ''}" if target else ""
        wall.append([", ".join(row), *cells, f"{ratio:.2f}", verdict])
        cells = [
            f"{_middle(each, 'cpu_seconds'):.1f} / {max(c.peak_bytes for c in each) / 1e6:.0f}"
            for each in map(costs.get, kinds)
        ]
        share = row[1] == "first" and median(map(Haypile.writer_share, costs[Haypile]))
        effort.append([", ".join(row), *cells, f"{share:.0%}" if share else ""])
    for row, found in results.megabytes.items():
        middles = (median(found[kind]) if kind in found else None for kind in kinds)
        cells = ["" if each is None else f"{each:.{1 if each < 10 else 0}f}" for each in middles]
        sizes.append([", ".join(row), *cells])
    return "\n".join(
        [
            table(["Wall seconds", *names, "Ours over the fastest peer's", "Target"], wall),
            table(["CPU seconds / peak MB", *names, "Our writer's share of CPU"], effort),
            table(["MB", *names], sizes),
        ]
    )


def chart(results, kinds):
    """A group of bars for each row, scaled to its slowest tool."""
    rows = _complete(results, kinds)
    group = 12 * len(kinds) + 14
    parts = [
        f'<rect x="{130 + 90 * at}" y="12" width="10" height="10" fill="{_COLOURS[at]}"/>'
        f'<text x="{145 + 90 * at}" y="21">{kind.name}</text>'
        for at, kind in enumerate(kinds)
    ]
    for number, (row, costs) in enumerate(rows.items()):
        top, seconds = 40 + number * group, [_middle(costs[kind]) for kind in kinds]
        parts.append(f'<text x="120" y="{top + group / 2 - 4}" text-anchor="end">')
        parts.append(f"{', '.join(row)}</text>")
        for at, each in enumerate(seconds):
            y, width = top + 12 * at, round(500 * each / max(seconds))
            parts.append(
                f'<rect x="130" y="{y}" width="{width}" height="10" fill="{_COLOURS[at]}"/>'
                f'<text x="{135 + width}" y="{y + 9}" font-size="10">{each:.1f} s</text>'
            )
    size = f'width="700" height="{40 + len(rows) * group}"'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
        f'<rect {size} fill="white"/>\n' + "\n".join(parts) + "\n</svg>\n"
    )
