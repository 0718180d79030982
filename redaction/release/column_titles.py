"""Read the exports whose records have bare keys such as "c1", and which give each key's title once, beside them."""

import re
from collections.abc import Mapping
from typing import Any

from corpus.readers.field_names import canonical_name
from corpus.readers.fields import metadata_text
from redaction.identity import field_type
from redaction.release.editing import Editor, Text

_DEFINITION_FIELD = re.compile(
    r"(?:\w+:)?(?:.*(?:name|title|label|key|field)|caption|header|dataindex|prop|comment|id)"
)
_BARE_KEY = re.compile(r"[A-Za-z_]\w{0,30}", re.ASCII)
_MAX_TITLES = 1_000


class ColumnTitles:
    """The titles that mean PHI, by key, as far as one file has been read."""

    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        self._titles: dict[str, str] = {}

    def learn(self, values: Mapping[str, Any], record: Text) -> None:
        """Read a record, or the definition of a column, such as {"field": "c1", "title": "姓名"}."""
        for key in self._titles.keys() & values.keys():
            self._editor.learn_if_phi(self._titles[key], record.with_text(metadata_text(values[key])))

        names = [
            value
            for key, value in values.items()
            if isinstance(value, str) and _DEFINITION_FIELD.fullmatch(canonical_name(key))
        ]
        if len(names) > 1 and len(self._titles) < _MAX_TITLES and (title := next(filter(field_type, names), None)):
            self._titles |= {name: title for name in names if name != title and _BARE_KEY.fullmatch(name)}
