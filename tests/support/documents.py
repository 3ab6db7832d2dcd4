"""Office documents and PDFs, with the parts and the markup that real programs write."""

import io
import textwrap
import zipfile
from xml.sax.saxutils import escape

_ODF = " ".join(
    f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
    for name in ("office", "text", "table", "draw")
)
_OOXML = "http://schemas.openxmlformats.org"
_LINKS = f'xmlns:r="{_OOXML}/officeDocument/2006/relationships"'


def zipped(parts, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(saved := io.BytesIO(), "w", method) as package:
        for name, text in parts.items():
            package.writestr(name, text)
    return saved.getvalue()


def open_document(body, prologue=""):
    content = (
        f'<?xml version="1.0" encoding="UTF-8"?>{prologue}<office:document-content {_ODF}>'
        f"<office:body>{body}</office:body></office:document-content>"
    )
    return zipped({"META-INF/manifest.xml": "<manifest/>", "content.xml": content})


def odt(*paragraphs):
    return open_document("".join(f"<text:p>{escape(one)}</text:p>" for one in paragraphs))


def docx(body):
    namespace = f'xmlns:w="{_OOXML}/wordprocessingml/2006/main"'
    text = f"<w:document {namespace}><w:body>{body}</w:body></w:document>"
    return zipped({"word/document.xml": text})


def _relationships(targets):
    links = (f'<Relationship Id="r{at}" Target="{one}"/>' for at, one in enumerate(targets))
    return f"<Relationships>{''.join(links)}</Relationships>"


def pptx(*slides):
    """The slides' parts are numbered backwards, as after moving them."""
    names = [f"slides/slide{len(slides) - at}.xml" for at in range(len(slides))]
    order = "".join(f'<p:sldId id="{256 + at}" r:id="r{at}"/>' for at in range(len(slides)))
    parts = {
        f"ppt/{name}": f"<p:sld><a:p><a:r><a:t>{escape(text)}</a:t></a:r></a:p></p:sld>"
        for name, text in zip(names, slides, strict=True)
    }
    parts["ppt/presentation.xml"] = f"<p:presentation {_LINKS}>{order}</p:presentation>"
    return zipped({**parts, "ppt/_rels/presentation.xml.rels": _relationships(names)})


def xlsx(name, rows, strings):
    """Style 1 is a date, and style 2 an amount in days."""
    return zipped(
        {
            "xl/workbook.xml": f'<workbook {_LINKS}><sheet name="{name}" r:id="r0"/></workbook>',
            "xl/_rels/workbook.xml.rels": _relationships(["/xl/worksheets/sheet1.xml"]),
            "xl/worksheets/sheet1.xml": f"<worksheet><sheetData>{rows}</sheetData></worksheet>",
            "xl/sharedStrings.xml": f"<sst>{strings}</sst>",
            "xl/styles.xml": '<styleSheet><numFmt numFmtId="164" formatCode="0 &quot;days&quot;"/>'
            '<cellStyleXfs><xf numFmtId="14"/></cellStyleXfs>'
            '<cellXfs><xf numFmtId="0"/><xf numFmtId="14"/><xf numFmtId="164"/></cellXfs>'
            "</styleSheet>",
        }
    )


def pdf(*pages, trailer=""):
    """Each page is a heading, a paragraph, and the colour of a band along its top."""
    kids = " ".join(f"{3 + 2 * at} 0 R" for at in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    font = "<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    for at, (heading, text, colour) in enumerate(pages):
        lines = " ".join(f"({line})'" for line in textwrap.wrap(text, 76))
        drawing = (
            f"{' '.join(str(part / 255) for part in colour)} rg 0 782 595 60 re f 0 g "
            f"BT /F 26 Tf 64 710 Td ({heading})Tj 0 -20 Td /F 13 Tf 20 TL {lines} ET"
        )
        objects += [
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Resources{font}"
            f"/Contents {4 + 2 * at} 0 R>>",
            f"<</Length {len(drawing)}>>stream\n{drawing}\nendstream",
        ]
    body, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, one in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{one}\nendobj\n"
    end = f"trailer<</Size {len(objects) + 1}/Root 1 0 R{trailer}>>\nstartxref\n{len(body)}\n%%EOF"
    return (body + table + end).encode("latin-1")
