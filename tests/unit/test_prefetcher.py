"""What the mount fetches before it is asked for."""

from app.engine.mount.prefetcher import Prefetcher, weight

MOST = 8 << 20


def chunks(count, size, folder=0):
    return [(b"%d/%d" % (folder, number), size, size) for number in range(count)]


class Reader:
    def __init__(self):
        self.batches, self.fetched, self.misses = [], set(), 0
        self._ahead = Prefetcher(self._fetch, MOST)

    def _fetch(self, batch):
        self.batches.append(batch)
        self.fetched.update(batch)

    def read(self, folder, stream, index, size=None):
        self._ahead.count(size or stream[index][1])
        self._ahead.reach(folder, stream[index], lambda: iter(stream[index:]))
        self.misses += stream[index] not in self.fetched


def test_a_copy_of_small_files_needs_few_requests_and_stays_within_the_limit():
    reader, stream = Reader(), chunks(3000, 100)
    for index in range(len(stream)):
        reader.read(0, stream, index)
        assert (len(reader.fetched) - index - 1) * weight(stream[0]) <= MOST

    assert reader.misses + len(reader.batches) < 100
    assert sum(map(len, reader.batches)) < len(stream) + 5


def test_peeking_into_large_files_fetches_little_more():
    reader, stream = Reader(), chunks(1000, 2 << 20)
    for index in range(0, len(stream), 10):
        reader.read(0, stream, index, 128 << 10)

    assert len(reader.fetched - set(stream[::10])) < 10


def test_one_file_of_each_folder_does_not_fetch_the_folders():
    reader = Reader()
    for folder in range(500):
        reader.read(folder, chunks(100, 100, folder), 0)

    assert len(reader.fetched) < 4 * 500
