"""Report the parts of a Word or Excel file that are left out. Such a file is a zip file of "parts"."""

import re
from collections.abc import Iterable

from redaction.release.editing import Editor

# What a part is, by the first pattern that its name matches. Its name is never reported, because it could hold PHI.
_PART_KINDS = {
    "pictures": re.compile(r".*/media/.*"),
    "embedded files": re.compile(r".*/(?:embeddings|activeX)/.*|.*vbaProject.*"),
    "charts and diagrams": re.compile(r".*/(?:charts/chart|diagrams/data).*"),
    "pivot tables": re.compile(r".*/pivotCache/pivotCacheDefinition.*"),
}


def count_withheld_parts(names: Iterable[str], editor: Editor) -> None:
    has_other_parts = False
    for name in names:
        kind = next((kind for kind, pattern in _PART_KINDS.items() if pattern.fullmatch(name)), None)
        if kind and not name.endswith((".rels", "/")):
            editor.withhold(kind)
        else:
            has_other_parts = True
    if has_other_parts:
        editor.withhold("properties and other parts of Office files")
