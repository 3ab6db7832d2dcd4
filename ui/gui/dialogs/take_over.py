"""Asks whether this computer is to run a recovered plan, and where else it backs up to."""

from functools import partial

from PySide6.QtWidgets import QCheckBox, QWidget

from app.domain.backup import Backup
from app.domain.destination import Destination
from app.domain.location import Cloud
from app.domain.origin import Takeover
from ui.gui.bridge import Bridge
from ui.gui.dialogs.former_cloud import FormerCloudFlow
from ui.gui.dialogs.steps.flow import FlowDialog
from ui.gui.theme import Tone
from ui.gui.widgets.banner import Banners, Message
from ui.gui.widgets.dialog import Dialog, show_problem
from ui.gui.widgets.labels import Label, heading, hint, without_mnemonics
from ui.gui.widgets.layout import column
from ui.text import formats, recovery
from ui.text.translate import _


def offer_take_over(parent: QWidget, bridge: Bridge, plan_id: str, newest: Backup | None) -> None:
    read = partial(bridge.service.recovery.before_taking_over, plan_id)
    bridge.call(parent, read, lambda found: TakeOverDialog(parent, bridge, found, newest).open())


class TakeOverDialog(Dialog):
    def __init__(
        self, parent: QWidget, bridge: Bridge, takeover: Takeover, newest: Backup | None
    ) -> None:
        title = _("Take over “{plan}”?").format(plan=formats.text(takeover.plan.name))
        text = _(
            "This computer will then back up the plan’s folders on its schedule, and remove old "
            "backups by its rule."
        )
        super().__init__(parent, title, text, width=520)
        self._bridge, self._takeover, self._owner = bridge, takeover, parent.window()
        places = (*takeover.plan.destinations, *takeover.origin.destinations)
        other = recovery.other_computer(takeover.origin, newest, bridge.service.now(), places)
        self.body.addWidget(Label(other, wrap=True))
        warnings = Banners()
        self.body.addWidget(warnings)
        warnings.say([Message(each, Tone.WARNING) for each in recovery.warnings(takeover)])
        self._boxes: dict[str, QCheckBox] = {}
        self._reached: dict[str, Cloud] = {}
        if takeover.origin.destinations:
            self.body.addWidget(heading(_("Also back up to these again")))
        for each in takeover.origin.destinations:
            box = QCheckBox(without_mnemonics(formats.name(each.name)))
            address = hint(recovery.former_destination(each))
            address.setContentsMargins(26, 0, 0, 0)
            box.setAccessibleDescription(address.text())
            self.body.addLayout(column(box, address, spacing=0))
            self._boxes[each.repository_id] = box
            if isinstance(each.location, Cloud):
                box.clicked.connect(partial(self._sign_in, each))
        self.add_button(_("Not now"), self.reject).setFocus()
        self.add_answer(_("Take over"), self._take_over, primary=True)

    def _sign_in(self, former: Destination, _checked: bool = False) -> None:
        """A cloud's box is ticked only once its backups have been reached."""
        if former.repository_id not in self._reached:
            self._boxes[former.repository_id].setChecked(False)
            flow = FormerCloudFlow(self._bridge, former)
            flow.reached.connect(partial(self._signed_in, former.repository_id))
            FlowDialog(self, _("Sign in"), flow).open()

    def _signed_in(self, repository_id: str, cloud: Cloud) -> None:
        self._reached[repository_id] = cloud
        self._boxes[repository_id].setChecked(True)

    def _take_over(self) -> None:
        service, plan_id, reached = self._bridge.service, self._takeover.plan.id, self._reached
        also_to = [name for name, box in self._boxes.items() if box.isChecked()]
        bridge, owner = self._bridge, self._owner

        def work() -> None:
            service.recovery.take_over(plan_id, also_to, reached)
            service.preferences.enable_start_at_login()

        def save() -> None:
            """Another try has the logins still, if the keyring failed."""
            again = [(_("Try again"), save)]
            bridge.save(owner, work, failed=lambda problem: show_problem(owner, problem, again))

        save()
