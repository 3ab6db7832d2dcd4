"""The window benchmark's photos, and its steps among them."""

import contextlib
from datetime import UTC, datetime, timedelta
from functools import partial

import psutil

LARGE = 2_400
"""So many of the newest have 12 megapixels: more than the benchmark scrolls through."""
_SCENES = 32
_SCROLLED = 2_000


def write_photos(folder, count):
    """Each file is another, but their scenes repeat, so that they fit on a disk."""
    from tests.support.photos import photo, write_photo

    large = [photo(seed, (4000, 3000), grain=20) for seed in range(_SCENES)]
    small = [photo(seed, (320, 240)) for seed in range(_SCENES)]
    newest = datetime.now(UTC) - timedelta(days=1)
    for number in range(count):
        taken = newest - timedelta(hours=4 * number)
        data = (large if number < LARGE else small)[number % _SCENES] + b"%d" % number
        write_photo(folder / f"{taken:%Y}/{taken:%m}/IMG_{count - number:05}.jpg", data, taken)


def look_at_photos(user, watch, work, scrolls):
    """From the overview of a window that has just opened, with no thumbnail in the cache."""
    for cache in work.glob("home/.cache/haypile/*/*.thumbnails*"):
        cache.unlink()

    def is_listed():
        return user.browser.pane.rows.total

    def is_full():
        return is_listed() and all(user.thumbnails())

    open_photos = partial(user.open_page, "Photos")
    watch.start(open_photos)
    watch.lap("Photos opens", 0.3, is_listed)
    watch.lap("Its first screen of thumbnails", 1.5, is_full)
    pane, bar = user.browser.pane, user.table.verticalScrollBar()
    watch.note("Thumbnails on that screen", None, "", len(user.thumbnails()))
    user.wait(lambda: not pane.thumbnails.is_behind)
    user.open_page("Overview")
    pane.thumbnails.clear()
    pane.clear()
    user.settle()
    watch.time("The same again, from the cache on disk", 0.2, open_photos, is_full)
    watch.time_list("Deleted photos only", 0.5, partial(user.click, "Deleted only"), True)
    watch.time_list("All photos", 0.3, partial(user.click, "All"))
    if scrolls:
        peaks = []
        while user.table.rows_in_view().stop < min(_SCROLLED, pane.rows.total):
            page_down = partial(bar.setValue, bar.value() + bar.pageStep())
            watch.time("The next screen", None, page_down, is_full)
            peaks.append(memory(with_children=True))
        watch.note(f"The window's memory after {_SCROLLED:,} photos", 250, "MiB", memory())
        watch.note("Its peak with the engine and the decoders", None, "MiB", max(peaks, default=0))


def memory(with_children=False):
    """In MiB. Several processes count what they share once."""
    own = psutil.Process()
    if not with_children:
        return own.memory_info().rss / 2**20
    total = 0
    for process in (own, *own.children(recursive=True)):
        with contextlib.suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total / 2**20
