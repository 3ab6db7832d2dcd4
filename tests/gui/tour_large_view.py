"""The tour's documents, and its stops in the large view."""

from tests.support import documents
from tests.support.files import write_file
from ui.gui.pages.restore.decoding import NoPreview
from ui.gui.pages.restore.large_view import LargeView
from ui.text.translate import _

_REPORT, _LEASE = "Documents/Field report.odt", "Documents/Lease.pdf"
_PARAGRAPHS = (
    "Methods",
    "We counted the haypiles of pikas on three scree slopes, from June until the first snow. "
    "Each slope was walked once a week, in the early morning, when the animals are most active.",
    "A pile was weighed only after its owner had left it, and was put back as it was found.",
    "Plants were named in the field where that was possible, and otherwise from pressed samples.",
    "Temperatures were logged under the rocks and one metre above them.",
    "Snow depth was read from poles, which a camera photographed at noon.",
    "Slopes that face north were visited last, as they thaw about three weeks later.",
    "The counts were compared with those of the survey that was made ten years earlier.",
    "In all, 214 piles were found. The largest weighed 19 kilograms.",
)
_TERMS = (
    "The tenant keeps the flat in good order, and tells the landlord of any damage without delay. "
    "The landlord has it repaired within a fortnight. Either may end this lease with three months "
    "of notice, given in writing. "
) * 6


def _write(home, paragraphs, rent):
    write_file(home / _REPORT, documents.odt(*paragraphs))
    headings = (f"Lease, at {rent} a month", "Repairs", "Signatures")
    write_file(home / _LEASE, documents.pdf(*((one, _TERMS, (38, 110, 165)) for one in headings)))


def create(home):
    _write(home, _PARAGRAPHS, 900)


def change(home):
    edited = [one.replace("three scree", "five scree").replace("214", "371") for one in _PARAGRAPHS]
    edited[1] = edited[1].replace("once a week", "every third day")
    edited.insert(-1, "Piles that marmots had raided were left out.")
    _write(home, edited, 940)


def visit(user, home, note):
    def open_large(name):
        user.window.show_file(bytes(home / name))
        user.wait(lambda: user.selected() == [name.rpartition("/")[2]])
        user.settle()
        user.browser.enlarge()
        return user.dialog(LargeView)

    def look(name, preview):
        user.settle()
        user.wait(lambda: not isinstance(preview.content, NoPreview))
        note(name)

    view = open_large("Pictures/Camera/IMG_4150.jpg")
    look("large-photo", view.preview)
    view.reject()
    for kind, name in (("pdf", _LEASE), ("document", _REPORT)):
        view = open_large(name)
        look(f"large-{kind}", view.preview)
        view.other.activated.emit(view.other.count() - 1)
        look(f"large-{kind}-changes", view.preview)
        view.reject()
    look("restore-document", user.browser.preview)
    user.open_page(_("Changes"))
    user.select("Field report.odt")
    look("restore-compare-document", user.browser.preview)
