"""The mounts that a plan expects before any backup has shown which ones it reads."""

from collections.abc import Callable

from app.desktop.mount_table import MountTable
from app.domain.plan import Selection


def expected_mounts(selection: Selection, real_path: Callable[[bytes], bytes]) -> tuple[bytes, ...]:
    """Leaves out those that a backup may never enter, or they would be missed for nothing."""
    table = MountTable()
    tops = {source: real_path(selection.top_of(source)) for source in selection.sources}
    holding = {table.holding(top).folder for top in tops.values()} - {b"/"}
    whole = (top for source, top in tops.items() if source not in selection.wildcards)
    inside = () if selection.one_file_system else table.relied_on_by_all(whole)
    return tuple(sorted({*holding, *inside}))
