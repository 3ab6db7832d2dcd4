"""The files that the demo backs up."""

import random
from pathlib import Path

_LETTER = "Documents/Letter to the landlord.txt"


_TEXTS = {
    _LETTER: "Dear landlord,\n\nThe kitchen tap drips.\nCould someone look at it this week?\n",
    "Documents/Recipes/Custard.md": "# Custard\n\n- 500 ml milk\n- 5 egg yolks\n- 80 g sugar\n",
    "Documents/Recipes/Pancakes.md": "# Pancakes\n\n- 200 g flour\n- 2 eggs\n- 400 ml milk\n",
    "Documents/Budget.csv": "month,rent,food\nJanuary,900,310\nFebruary,900,285\n",
    "Pictures/Haypile.svg": (
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 160 100">'
        '<rect width="160" height="100" fill="#bfe3f7"/>'
        '<path d="M35 85Q80-20 125 85Z" fill="#e0b040"/>'
        '<rect y="85" width="160" height="15" fill="#5c9e4a"/></svg>\n'
    ),
    **{f"Notes/Week {week:02}.txt": f"Notes for week {week}.\n" * week for week in range(1, 53)},
}


def create(folder: Path) -> None:
    for name, text in _TEXTS.items():
        _write(folder / name, text.encode())
    _write(folder / "Recordings/Rain.raw", random.Random(0).randbytes(12_000_000))


def change(folder: Path) -> None:
    edited = (
        _TEXTS[_LETTER].replace("drips", "now runs day and night").replace("this week", "today")
    )
    _write(folder / _LETTER, edited.encode())
    _write(folder / "Documents/Shopping list.txt", b"bucket\nsponge\n")
    (folder / "Documents/Budget.csv").unlink()


def contents(folder: Path) -> dict[Path, tuple[bytes, int]]:
    return {
        path.relative_to(folder): (path.read_bytes(), path.stat().st_mtime_ns)
        for path in folder.rglob("*")
        if path.is_file()
    }


def _write(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
