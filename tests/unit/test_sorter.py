"""An archive that is indexed after others gives the catalog that it would give alone."""

import stat
import tempfile
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from app.catalog.database import DatabaseFile
from app.catalog.reader import read
from app.catalog.sorter import ItemSorter
from app.catalog.spool import Spool
from app.catalog.writer import SeriesWriter
from app.domain.backup import Backup

PATHS = [b"a", b"b", b"a/a", b"a/b", b"b/a", b"a/a/a", b"a/a/b"]
SPELLINGS = st.sampled_from([*PATHS, b"./a/b", b"../a"])
KINDS = st.one_of(
    st.just({b"mode": stat.S_IFDIR}),
    st.integers(1, 3).map(lambda n: {b"mode": stat.S_IFREG, b"chunks": ((b"%32d" % n, n, n),)}),
    SPELLINGS.map(lambda master: {b"mode": stat.S_IFREG, b"source": master}),
)
ITEMS = st.builds(lambda path, kind: {b"path": path, b"mtime": 0, **kind}, SPELLINGS, KINDS)
STRETCHES = st.lists(st.lists(ITEMS, max_size=3), min_size=5, max_size=5)
ARCHIVES = st.lists(st.lists(st.integers(0, 4), max_size=5), min_size=2, max_size=4)


@contextmanager
def indexing(stretches):
    """Yields a function that indexes some of the stretches, and returns what was stored."""
    with tempfile.TemporaryDirectory() as folder, closing(Spool(Path(folder))) as spool:
        file = DatabaseFile(Path(folder, "catalog"))
        with closing(SeriesWriter(file, "plan")) as writer:
            sorter, batches = ItemSorter(spool, writer), list(map(spool.add, stretches))

            def index(name, chosen):
                writer.begin()
                sorter.write(name, [batches[number] for number in chosen])
                time, totals = datetime.now(UTC), (sorter.files, sorter.size)
                writer.publish(Backup(name, name, time, *totals, None, (), True))
                with read(file, "plan") as catalog:
                    rows = [catalog.item(name, b"/" + path) for path in PATHS]
                return totals, sorter.roots(), sorter.refused(), rows

            yield index


@settings(max_examples=40, deadline=None)
@given(STRETCHES, ARCHIVES)
def test_earlier_archives_leave_no_trace(stretches, archives):
    with indexing(stretches) as index:
        *_, after_others = (index(str(number), each) for number, each in enumerate(archives))
    with indexing(stretches) as index:
        assert after_others == index("alone", archives[-1])
