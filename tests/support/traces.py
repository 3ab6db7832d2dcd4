"""Searches files' bytes for what should be gone."""


def holding(needles, *folders):
    """The files that contain one of the needles, or have one in their names."""
    files = (path for folder in folders for path in folder.rglob("*") if path.is_file())
    return sorted(
        path for path in files if any(n in bytes(path) + path.read_bytes() for n in needles)
    )
