"""Small TrueType copies of the plots' fonts.

Some journals refuse Matplotlib's Type 3 fonts. It can embed TrueType instead, but takes as long to cut a
whole font down for each PDF as to draw the plot, and embeds the experiments' OpenType fonts wrongly.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fontTools.fontBuilder import FontBuilder
from fontTools.pens.cu2quPen import Cu2QuPen
from fontTools.pens.recordingPen import DecomposingRecordingPen
from fontTools.pens.ttGlyphPen import TTGlyphPen
from fontTools.ttLib import TTFont
from matplotlib.font_manager import FontProperties, findfont, fontManager

FALLBACK = "DejaVu Sans"
"""Comes with Matplotlib, and sets any character that a small copy lacks."""
_RANGES = (0x20, 0x7F), (0xA0, 0x100), (0x391, 0x3CA)  # ASCII, Latin-1 and Greek.
_CHARACTERS = [*(c for ends in _RANGES for c in range(*ends)), *map(ord, "⁰⁴⁵⁶⁷⁸⁹⁺⁻−–…√≤≥→⊕")]
_FACES: dict[str, dict[str, Any]] = {"Regular": {}, "Bold": {"weight": "bold"}, "Italic": {"style": "italic"}}


@contextmanager
def small_copy(family: str, every_face: bool) -> Iterator[str]:
    """Lets Matplotlib use a copy of the family, and gives the copy's name."""
    name = f"{family} {'Faces' if every_face else 'Text'}"
    with TemporaryDirectory(prefix="mvaflow-fonts-", ignore_cleanup_errors=True) as folder:
        try:
            for face in _FACES if every_face else ["Regular"]:
                (path := Path(folder) / f"{face}.ttf").write_bytes(_font_file(family, name, face))
                fontManager.addfont(path)
            yield name
        finally:
            fontManager.ttflist = [font for font in fontManager.ttflist if not font.fname.startswith(folder)]


@cache
def _font_file(family: str, name: str, face: str) -> bytes:
    with TTFont(findfont(FontProperties(family=[family], **_FACES[face])), lazy=True) as font:
        _copy(font, name, face).save(file := BytesIO())
    return file.getvalue()


def _copy(font: TTFont, family: str, face: str) -> FontBuilder:
    known, outlines = font.getBestCmap(), font.getGlyphSet()
    characters = {code: known[code] for code in _CHARACTERS if code in known}
    if ord("⁴") not in known:  # All raised digits should then come from the fallback, and match.
        characters = {code: name for code, name in characters.items() if chr(code) not in "¹²³"}
    glyphs = {}
    for name in dict.fromkeys([".notdef", *characters.values()]):
        outline, pen = DecomposingRecordingPen(outlines), TTGlyphPen(None)
        outlines[name].draw(outline)
        outline.replay(Cu2QuPen(pen, 1, reverse_direction=True) if "CFF " in font else pen)
        glyphs[name] = pen.glyph()
    copy = FontBuilder(font["head"].unitsPerEm)
    copy.font.recalcTimestamp = False
    copy.updateHead(created=font["head"].created, modified=font["head"].modified)
    copy.setupGlyphOrder(list(glyphs))
    copy.setupCharacterMap(characters)
    copy.setupGlyf(glyphs)
    copy.setupHorizontalMetrics({n: (outlines[n].width, getattr(g, "xMin", 0)) for n, g in glyphs.items()})
    copy.setupHorizontalHeader(ascent=font["hhea"].ascent, descent=font["hhea"].descent)
    copy.setupNameTable(
        {
            "familyName": family,
            "styleName": face,
            "fullName": f"{family} {face}",
            "psName": f"{family}-{face}".replace(" ", ""),
        }
    )
    kept = "usWeightClass", "fsSelection", "sTypoAscender", "sTypoDescender", "sTypoLineGap"
    copy.setupOS2(version=4, fsType=0, **{key: getattr(font["OS/2"], key) for key in kept})
    copy.updateHead(macStyle=font["head"].macStyle)
    copy.setupPost(keepGlyphNames=False, italicAngle=font["post"].italicAngle)
    return copy
