"""Icons, exclusion presets and translations."""

from pathlib import Path

RESOURCES = Path(__file__).parent
"""They are always plain files, so no start needs to load `importlib.resources`."""
