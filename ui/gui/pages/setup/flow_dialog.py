"""A flow of steps over the window."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QWidget

from ui.gui.pages.setup.flow import Flow
from ui.gui.widgets.layout import column

_LINES_HIGH = 32


class FlowDialog(QDialog):
    def __init__(self, parent: QWidget, title: str, flow: Flow) -> None:
        super().__init__(parent.window())
        self.flow = flow
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(title)
        self.setLayout(column(flow))
        self.resize(self.sizeHint().width(), self.fontMetrics().height() * _LINES_HIGH)
        flow.cancelled.connect(self.reject)
        flow.finished.connect(self.accept)

    def reject(self) -> None:
        """Not while it works: nobody would hear how that ended."""
        if not self.flow.busy:
            super().reject()
