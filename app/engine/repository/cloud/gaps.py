"""Numbers that no segment gets, since an interrupted writer's uploads may still arrive under them.

An empty file names each gap, until an index above it has been uploaded. A segment that shows up
in a gap is void, even if it ends in a commit: the segments before it may have been removed.
"""

import random
import re

from app.engine.repository.cloud.listing import Listing

GAP = "haypile-gap-1."
"""How the names begin. The 1 is the version of this protocol."""
DUE = GAP + "due"
"""Says that a writer was interrupted, until the next one has left a gap."""
_NAME = re.compile(re.escape(GAP) + "([0-9]{1,10})-([0-9]{1,10})")
_LENGTH = (100, 600)
"""More than a writer has under way."""


def next_gap(listing: Listing, commit: int, highest: int) -> range:
    highest = max(highest, *listing.segments, *(gap.stop for gap in _gaps(listing)), commit)
    return range(commit + 1, highest + random.randint(*_LENGTH))


def name_of(gap: range) -> str:
    return f"{GAP}{gap.start}-{gap.stop - 1}"


def void_segments(listing: Listing) -> set[int]:
    """An index counts for more than a gap: stock Borg may have written to a download."""
    gaps = [gap for gap in _gaps(listing) if listing.index not in gap]
    return {segment for segment in listing.segments if any(segment in gap for gap in gaps)}


def _gaps(listing: Listing) -> list[range]:
    found = map(_NAME.fullmatch, listing.starting_with(GAP))
    return [range(int(match[1]), int(match[2]) + 1) for match in found if match]
