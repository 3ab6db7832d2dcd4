"""The tour's leg through the Destinations page, several plans, and help."""

from app.domain.destination import PasswordStorage
from app.domain.plan import Selection, Settings
from ui.text.translate import _


def walk(tour):
    user, service, home = tour.user, tour._service, tour._home
    for name in ("Documents", "Recordings"):
        settings = Settings(name, Selection((bytes(home / name),)))
        folder = bytes(home.parent / f"{name} backups")
        plan = service.plans.create(settings, [folder], "unsaid", PasswordStorage.FILE)
    service.backups.start(plan)[0].wait()
    user.open_page(_("Destinations"))
    user.control(_("Switch to “{plan}”").format(plan=plan.name))
    tour._note("destinations")
    user.click(_("Check…"))
    tour._note_and_close("check")
    user.open_plan(plan.name)
    user.window.view.offer_recovery_sheet()
    tour._note("set-up-sheet")
    user.choose_from_help_menu(_("Keyboard shortcuts"))
    tour._note_and_close("shortcuts")
    user.choose_from_help_menu(_("Manual"))
    window, user.window = user.window, user.window.manual
    tour._note("manual")
    user.window.close()
    user.window = window
