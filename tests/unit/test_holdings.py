import random
from collections import Counter

from app.engine.storage.holdings import _in_spans


def test_the_spans_of_pieces_count_each_reference_once():
    chance = random.Random(1)
    lists = [chance.choices([b"a", b"b", b"c", b"d"], k=chance.randrange(7)) for _ in range(200)]

    found = Counter((at, piece) for span, piece in _in_spans(lists) for at in range(*span))

    assert found == Counter((at, piece) for at, pieces in enumerate(lists) for piece in pieces)
