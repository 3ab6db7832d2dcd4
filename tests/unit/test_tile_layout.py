from itertools import accumulate, pairwise

from hypothesis import given
from hypothesis import strategies as st

from ui.gui.pages.restore.tile_layout import Section, TileLayout


@given(st.lists(st.integers(1, 14), min_size=1, max_size=5), st.integers(50, 1500), st.data())
def test_tiles_lie_in_reading_order_and_are_found_where_they_lie(counts, width, data):
    ends = [0, *accumulate(counts)]
    layout = TileLayout([Section(range(*pair), "May") for pair in pairwise(ends)], width, 30, 20)
    tiles = [layout.tile(row) for row in range(ends[-1])]
    assert [layout.nearest(tile.center()) for tile in tiles] == list(range(len(tiles)))
    assert all(tile.right() < width and tile.bottom() < layout.height for tile in tiles)
    for one, following in pairwise(tiles):
        assert following.left() > one.right() or following.top() > one.bottom()
    titles = [area for _, area in layout.titles(-4, layout.height)]
    assert len(titles) == len(counts)
    assert not any(title.intersects(tile) for title in titles for tile in tiles)

    top = data.draw(st.integers(-4, layout.height))
    seen = {
        row for row, tile in enumerate(tiles) if top <= tile.bottom() and tile.top() <= top + 99
    }
    assert seen <= set(layout.between(top, top + 99))
    lines = sorted({tile.top() for tile in tiles})
    for row, tile in enumerate(tiles):
        line = lines.index(tile.top())
        assert tiles[layout.above(row)].top() == lines[max(line - 1, 0)]
        assert tiles[layout.below(row)].top() == lines[min(line + 1, len(lines) - 1)]
