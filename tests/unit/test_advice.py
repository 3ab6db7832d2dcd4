import pytest

from app.domain.advice import BALANCED, FASTER, SMALLER, Forecast, recommend


@pytest.mark.parametrize(
    ("sizes", "seconds", "best"),
    [
        ((600, 460, 440), (70, 100, 300), BALANCED),
        ((600, 460, 440), (600, 460, 440), SMALLER),
        ((1000, 990, 989), (60, 100, 300), FASTER),
        ((1000, 990, 989), (0.6, 1, 3), BALANCED),
        ((1000, 1000, 1000), (500, 500, 500), BALANCED),
    ],
    ids=["a fast disk", "a slow line", "hardly shrinks", "over at once", "photos on a slow line"],
)
def test_what_is_recommended(sizes, seconds, best):
    assert recommend(map(Forecast, (FASTER, BALANCED, SMALLER), sizes, seconds)) == best
