import pytest
from PySide6.QtGui import QColor, QPalette

from tests.gui.user import handle_events
from tests.support.waiting import wait_for
from ui.gui.colours import contrast
from ui.gui.theme import Tone, colour, icon

PALETTES = {
    "light": ("#efefef", "#ffffff", "#000000", "#308cc6"),
    "dark": ("#323232", "#242424", "#f0f0f0", "#1c4f8f"),
    "pale accent": ("#fafafa", "#ffffff", "#333333", "#ffd54a"),
}


@pytest.fixture
def use_palette(qapp):
    def use(name):
        palette = QPalette()
        roles = (QPalette.Window, QPalette.Base, QPalette.Text, QPalette.Highlight)
        for role, value in zip(roles, PALETTES[name], strict=True):
            palette.setColor(role, QColor(value))
        qapp.setPalette(palette)

    before = qapp.palette()
    yield use
    qapp.setPalette(before)


@pytest.mark.parametrize("name", PALETTES)
def test_every_tone_can_be_read(use_palette, name):
    use_palette(name)
    for tone in (Tone.TEXT, Tone.MUTED, Tone.ACCENT, Tone.GOOD, Tone.WARNING, Tone.BAD):
        assert contrast(colour(tone), colour(Tone.CARD)) >= 4.5, tone
    assert contrast(colour(Tone.ON_ACCENT), colour(Tone.ACCENT_FILL)) >= 4.5


def test_styles_and_icons_follow_the_palette(qapp, use_palette):
    cross = icon("x")
    use_palette("light")
    assert cross.pixmap(48).toImage().pixelColor(24, 24).name() == "#000000"
    use_palette("dark")
    assert cross.pixmap(48).toImage().pixelColor(24, 24).name() == "#f0f0f0"
    wait_for(lambda: "background: #242424" in qapp.styleSheet(), pause=handle_events)
