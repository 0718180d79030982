"""Write small PDFs with Chinese text, without a PDF library or a font file."""

import re

WIDTH, HEIGHT = 600, 800
# Draws a picture over the whole page.
SCAN = f"q {WIDTH} 0 0 {HEIGHT} 0 0 cm /Picture Do Q"

_DESCRIPTOR = "<</Type/FontDescriptor/FontName/STSong-Light/Flags 6/Ascent 880/Descent -120/FontBBox[0 -120 1000 880]>>"
_FONT = (
    "<</Type/Font/Subtype/Type0/BaseFont/STSong-Light/Encoding/{encoding}{extra}/DescendantFonts[<</Type/Font"
    "/Subtype/CIDFontType0/BaseFont/STSong-Light/CIDSystemInfo<</Registry(Adobe)/Ordering(Identity)/Supplement 0>>"
    f"/DW 1000/W[32 126 500]/FontDescriptor{_DESCRIPTOR}>>]>>"
)


def draw(text, x=60, y=600, size=10, font="Known", matrix="1 0 0 1"):
    """Return the commands that draw `text`. The font "Unknown" does not say which characters its glyphs are."""
    return f"BT /{font} {size} Tf {matrix} {x} {y} Tm <{text.encode('utf-16-be').hex()}> Tj ET"


_FIELD_VALUE = draw("无过敏", x=0, y=2)


def page(*lines, header=None, footer=None):
    """Return the commands for a page of lines. As word processors do, it draws the header and footer first."""
    edges = [draw(text, y=y) for text, y in ((header, 770), (footer, 30)) if text]
    return "\n".join([*edges, *(draw(line, y=690 - 15 * number) for number, line in enumerate(lines))])


def make_pdf(*pages, page_entries="", trailer_entries=""):
    """Return the bytes of a PDF with these pages of drawing commands. Object 6 draws a form field's value, 无过敏."""
    codes = set(re.findall("....", "".join(re.findall(r"<(\w+)> Tj", "".join([*pages, _FIELD_VALUE])))))
    ranges = "".join(f"1 beginbfchar <{code}> <{code}> endbfchar\n" for code in sorted(codes))
    fonts = "/Font<</Known 4 0 R/Unknown" + _FONT.format(encoding="Identity-H", extra="") + ">>"
    kids = " ".join(f"{7 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]/Resources<<{fonts}/XObject<</Picture 5 0 R>>>>>>",
        _stream(f"begincmap 1 begincodespacerange <0000> <ffff> endcodespacerange\n{ranges}endcmap"),
        _FONT.format(encoding="Identity-H", extra="/ToUnicode 3 0 R"),
        _stream("A", "/Subtype/Image/Width 1/Height 1/ColorSpace/DeviceGray/BitsPerComponent 8"),
        _stream(_FIELD_VALUE, f"/Subtype/Form/BBox[0 0 60 12]/Resources<<{fonts}>>"),
    ]
    for commands in pages:
        contents = f"/Contents {len(objects) + 2} 0 R/Resources<<{fonts}/XObject<</Picture 5 0 R>>>>"
        objects += [
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 {WIDTH} {HEIGHT}]{contents}{page_entries}>>",
            _stream(commands),
        ]

    parts, offsets, length = ["%PDF-1.4\n"], [], 9
    for number, content in enumerate(objects, 1):
        offsets.append(f"{length:010} 00000 n \n")
        parts.append(f"{number} 0 obj\n{content}\nendobj\n")
        length += len(parts[-1])
    size = len(objects) + 1
    parts.append(f"xref\n0 {size}\n0000000000 65535 f \n{''.join(offsets)}")
    parts.append(f"trailer<</Size {size}/Root 1 0 R{trailer_entries}>>\nstartxref\n{length}\n%%EOF\n")
    return "".join(parts).encode("ascii")


def _stream(content, entries=""):
    return f"<<{entries}/Length {len(content)}>>\nstream\n{content}\nendstream"
