"""What the steps of set-up share."""

from PySide6.QtCore import Signal

from ui.widgets.banner import Banners
from ui.widgets.layout import Scrolling


class Step(Scrolling):
    changed = Signal()
    """Its heading, its verb or whether it is ready may differ."""
    submitted = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.banners = Banners()
        self.heading = ""
        self.verb = ""
        self.ready = False
