"""The screens of the tour, and what is noted at each."""

import os
import random
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import partial

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QColor, QPalette
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QApplication,
    QComboBox,
    QLabel,
    QLineEdit,
    QScrollArea,
    QWidget,
)

from app.domain.cloud_forms import Form
from app.domain.destination import PasswordStorage
from app.domain.errors import Problem, Reason
from app.domain.plan import Selection, Settings
from app.service import Service
from tests.gui import (
    tour_finding,
    tour_large_view,
    tour_photos,
    tour_restoring,
    tour_storage,
    tour_window,
)
from tests.gui.user import User
from tests.support import fast_start
from tests.support.clock import Clock
from tests.support.clouds import WebDav, make_certificate
from tests.support.repairs import overwrite
from tests.support.sshd import HOST
from ui.cli import samples
from ui.gui.application import _make_application
from ui.gui.bridge import Bridge
from ui.gui.dialogs.fixes import edit_destination
from ui.gui.dialogs.former_cloud import FormerCloudFlow
from ui.gui.dialogs.steps.flow import FlowDialog
from ui.gui.navigation import Page
from ui.gui.page_list import PageList
from ui.gui.pages.setup.wizard import Wizard
from ui.gui.plan_view import PlanView
from ui.gui.theme import Theme
from ui.gui.widgets.dialog import show_problem
from ui.gui.widgets.labels import ElidedLabel
from ui.text.cloud_forms import FORMS
from ui.text.translate import _

PASSWORD = "plough lantern river eight"
_DARK = {"Window": "#323232", "Button": "#3c3c3c", "Base": "#242424", "Highlight": "#3584e4"}
_DARK |= dict.fromkeys(("Text", "WindowText", "ButtonText"), "#f0f0f0")
_DARK["PlaceholderText"] = "#9a9a9a"


def _texts(widget):
    yield from (widget.accessibleName(), widget.toolTip())
    if isinstance(widget, QLabel | QAbstractButton):
        yield widget.text()
    elif isinstance(widget, QLineEdit):
        yield widget.placeholderText()
    elif isinstance(widget, QComboBox):
        yield from map(widget.itemText, range(widget.count()))
    elif isinstance(widget, PageList):
        yield from (widget.item(number).text() for number in range(widget.count()))
    yield from (action.text() for action in widget.actions())


def _is_cut_off(widget):
    if isinstance(widget, QScrollArea):
        return widget.widget().minimumSizeHint().width() > widget.viewport().width()
    if isinstance(widget, PlanView | Wizard):
        return widget.minimumSizeHint().expandedTo(widget.size()) != widget.size()
    if isinstance(widget, QLabel) and widget.wordWrap():
        return widget.heightForWidth(widget.width()) > widget.height() + 1
    has_text = isinstance(widget, QLabel | QAbstractButton) and widget.text()
    if has_text and not isinstance(widget, ElidedLabel):
        return widget.sizeHint().width() > widget.width() + 1
    return False


def _keyboard_skips(front):
    """The controls at which Tab never stops. Arrow keys reach all of a group but one."""
    controls = (QAbstractButton, QLineEdit, QComboBox, QAbstractItemView)
    return [
        one.accessibleName() or one.property("text")
        for kind in controls
        for one in front.findChildren(kind)
        if one.isVisible() and one.isEnabled() and (one.accessibleName() or one.property("text"))
        if not (one.focusPolicy() & Qt.FocusPolicy.TabFocus or one.property("autoExclusive"))
        if not isinstance(one.parent(), QLineEdit)
    ]


class Tour:
    def __init__(self, home, options):
        self._home, self._options = home, options
        self._drive = home / "Backup drive"
        self._clock, self._seen = Clock(), {}
        self._clock.now = datetime.now(UTC) - timedelta(days=options.days, minutes=12)

    def walk(self):
        application = _make_application()
        if self._options.dark:
            palette = QPalette(QColor(_DARK["Button"]), QColor(_DARK["Window"]))
            for role, colour in _DARK.items():
                palette.setColor(QPalette.ColorRole[role], QColor(colour))
            application.setPalette(palette)
        theme = Theme(application)
        samples.create(self._home)
        tour_large_view.create(self._home)
        size = (2400, 1800) if self._options.pictures else (160, 120)
        tour_photos.create(self._home, self._clock.now, size)
        tour_restoring.create(self._home)
        self._drive.mkdir()
        with (
            fast_start.ForkServers("engine") as servers,
            fast_start.enabled(servers),
            closing(Service(interactive=False, clock=self._clock)) as self._service,
            closing(Bridge(self._service)) as bridge,
        ):
            self.user = User(bridge)
            legs = (self._set_up, self._pages, self._restore, self._dialogs, self._damage)
            for leg in (*legs, self._cloud, partial(tour_window.walk, self)):
                leg()
        theme.deleteLater()
        return self._seen

    def _launch(self):
        if self.user.window:
            self.user.window.hide()
        window = self.user.launch()
        window.resize(*self._options.size)
        return window

    def _note(self, name):
        for _round in range(3):
            self.user.settle()
            QTest.qWait(15)
            QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        if self._options.pictures:
            self.user.wait(lambda: not self.user.sees(_("Loading…")))
        front = QApplication.activePopupWidget() or self.user.front
        widgets = [front, *self.user.visible(QWidget)]
        self._seen[name] = {
            "size": [front.width(), front.height()],
            "texts": sorted({text for one in widgets for text in _texts(one) if text}),
            "cut off": [one.property("text") or str(one) for one in widgets if _is_cut_off(one)],
            "nameless": list(map(str, self.user.nameless_controls())),
            "no keyboard": _keyboard_skips(front),
        }
        if folder := self._options.pictures:
            folder.mkdir(parents=True, exist_ok=True)
            front.grab().save(str(folder / f"{name}.png"))

    def _note_and_close(self, name):
        self.user.wait(QApplication.activeModalWidget)
        self._note(name)
        self.user.front.reject()

    def _set_up(self):
        user = self.user
        self._launch()
        self._note("set-up")
        user.click(_("A NAS or another computer"))
        self._note("set-up-nas")
        user.click(_("A server with Borg"))
        user.click(_("Advanced"))
        self._note("set-up-server")
        user.click(_("Back"))
        user.click(_("Back"))
        self._cloud_forms()
        user.click(_("A folder"))
        user.pick(self._drive)
        user.click(_("Continue"))
        user.click(_("Advanced"))
        self._note("set-up-what")
        user.click(_("Continue"))
        user.type(_("Password"), PASSWORD)
        self._note("set-up-password")
        user.type(_("The same password again"), PASSWORD, enter=True)
        self._note_and_close("no-keyring")

    def _cloud_forms(self):
        user = self.user
        user.click(_("Cloud storage"))
        for form, text in FORMS.items():
            user.choose(_("Storage"), text.name)
            self._note(f"cloud-{form.name.lower()}")
        user.choose(_("Storage"), FORMS[Form.S3].name)
        user.click(_("Advanced"))
        self._note("cloud-advanced")
        user.click(_("Back"))

    def _cloud(self):
        """A NAS with a certificate of its own, from the first meeting to a new computer."""
        user, service, scratch = self.user, self._service, self._home.parent
        self._plan = service.recovery.take_over(self._plan.id)
        with WebDav(scratch / "nas", make_certificate(scratch / "nas.pem")) as nas:
            user.click(_("Add destination"))
            user.click(_("Cloud storage"))
            user.choose(_("Storage"), _("WebDAV"))
            user.type(_("Address"), f"{HOST}:{nas.port}/Backups")
            user.type(_("User name"), nas.user)
            user.type(_("Password"), "wrong", enter=True)
            user.control(_("Trust this server"))
            self._note("cloud-certificate")
            user.click(_("Trust this server"))
            user.control(_("Details"))
            self._note_and_close("cloud-refused")
            added = service.destinations.add(self._plan.id, nas.place(plain_http=False))
            plan = service.plans.get(self._plan.id)
            edit_destination(user.window, user.bridge, plan, added.repository_id)
            self._note_and_close("cloud-edit")
            service.backups.start(plan, repository_id=added.repository_id)[0].wait()
            (writer,) = nas.root.glob("Backups/haypile-writer-*")
            writer.rename(writer.with_suffix(".0123456789abcdef"))
            service.backups.start(plan, repository_id=added.repository_id)[0].wait()
            user.control(_("Choose another folder…"))
            self._note("cloud-taken-over")
            user.click(_("Take over…"))
            self._note_and_close("cloud-take-over")
            user.click(_("Choose another folder…"))
            user.click(_("Connect"))
            user.control(_("Choose another folder"), QAbstractButton)
            self._note_and_close("cloud-folder-taken")
            flow = FormerCloudFlow(user.bridge, added)
            FlowDialog(user.window, _("Sign in"), flow).open()
            self._note_and_close("cloud-former")

    def _make_backups(self):
        service, rng = self._service, random.Random(1)
        settings = Settings("Home", Selection((bytes(self._home),), patterns=("*.iso",)))
        self._plan = service.plans.create(
            settings, [bytes(self._drive)], PASSWORD, PasswordStorage.FILE
        )
        for day in range(self._options.days):
            self._clock.advance(days=1)
            if day == self._options.days - 1:
                samples.change(self._home)
                tour_large_view.change(self._home)
                for name in tour_photos.DELETED:
                    (self._home / name).unlink()
            take = self._home / f"Recordings/Take {day + 1}.raw"
            take.write_bytes(rng.randbytes(rng.randrange(300_000, 4_000_000)))
            self._date_new_files()
            service.backups.start(self._plan)[0].wait()
        service.checks.start(self._plan, full=True)[0].wait()
        self._clock.advance(minutes=12)

    def _date_new_files(self):
        moment = self._clock.now.timestamp() - 600
        for path in self._home.glob("[DNPR]*/**/*"):
            if path.stat().st_mtime > moment:
                os.utime(path, (moment, moment))

    def _pages(self):
        self._make_backups()
        view = self._launch().view
        self._note("overview")
        for page in (Page.HISTORY, Page.SCHEDULE, Page.FILES):
            view.show_page(page)
            self._note(page.name.lower())
            if page is not Page.HISTORY:
                self.user.click(_("Advanced"))
                self._note(f"{page.name.lower()}-end")
                for area in self.user.visible(QScrollArea):
                    area.verticalScrollBar().setValue(area.verticalScrollBar().maximum())
                self._note(f"{page.name.lower()}-end")
        self.user.click(_("Compare on my files…"))
        self._note_and_close("advisor")
        self.user.choose_from(view.page.own.add_menu, _("A pattern…"))
        self._note_and_close("pattern")
        tour_storage.visit(self.user, self._note, self._note_and_close)

    def _restore(self):
        user = self.user
        user.window.show_file(bytes(self._home / "Documents/Letter to the landlord.txt"))
        user.control(_("What changed?"))
        self._note("restore")
        user.window.view.page.erase.trigger()
        self._note_and_close("erase")
        for name, mode in (
            ("deleted", _("Recently deleted")),
            ("compare", _("Changes")),
            ("folders", _("Folders")),
        ):
            user.open_page(mode)
            self._note(f"restore-{name}")
        tour_finding.visit(user, self._note, self._note_and_close)
        tour_photos.visit(user, self._home, self._note)
        tour_large_view.visit(user, self._home, self._note)
        tour_restoring.visit(user, self._home, self._note)
        user.type(_("Search all backups"), "budget", enter=True)
        user.click_row("Budget.csv")
        self._note("restore-search")
        user.click(_("Restore"))
        user.control(_("Show in folder"))
        self._note("restored")

    def _dialogs(self):
        user = self.user
        user.window.view.show_page(Page.OVERVIEW)
        for name, text in (
            ("commands", _("Commands…")),
            ("key", _("Recovery sheet and key…")),
            ("password", _("Change password…")),
            ("rename", _("Rename…")),
            ("remove", _("Remove…")),
        ):
            user.choose_from_plan_menu(text)
            self._note_and_close(name)
        for name, text in (("preferences", _("Preferences")), ("about", _("About"))):
            user.choose_from_help_menu(text)
            self._note_and_close(name)
        user.click(_("Add destination"))
        self._note_and_close("add-destination")
        show_problem(user.window, Problem(Reason.UNEXPECTED, detail="ValueError"))
        self._note_and_close("problem")

    def _damage(self):
        user = self.user
        segment = max(self._drive.glob("data/*/*"), key=os.path.getsize)
        overwrite(segment, segment.stat().st_size - 8_000_000, 10)
        (self._home / "Recordings/Rain.raw").unlink()
        self._service.checks.start(self._plan, full=True)[0].wait()
        user.control(_("Repair"))
        self._note("damaged")
        user.click(_("Repair"))
        user.control(_("Give up this data"))
        self._note_and_close("repair")
        self._service.plans.remove(self._plan.id)
        self._service.recovery.connect(bytes(self._drive), PASSWORD, PasswordStorage.FILE)
        self._launch()
        user.control(_("Restore everything…"))
        self._note("new-computer")
        user.click(_("Take over…"))
        self._note_and_close("take-over")
