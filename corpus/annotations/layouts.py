"""The table of label layouts: the keys under which each format keeps its text, spans, tokens and tags.

To read another format that differs only in its keys, add a row. Every key is spelled as `canonical_name` returns it.
"""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from corpus.annotations.convention_choice import OffsetRules
from corpus.readers.field_names import canonical_name
from corpus.settings import AnnotationSettings

# The keys that the user gave with --label-key, by role.
UserKeys = Mapping[str, str]


class SpanLayout(NamedTuple):
    """The keys of a span's offsets, and what the offsets mean."""

    start: str
    # Without an end, the length of the quoted mention gives it.
    end: str | None
    rules: OffsetRules = OffsetRules()
    # The keys that always quote the mention in this format, apart from `QUOTE_KEYS`.
    quotes: tuple[str, ...] = ()
    # A further key that tells this format from others with the same offsets.
    marker: str | None = None


class TokenLayout(NamedTuple):
    """The keys of a list of tokens and of the list of their tags."""

    tokens: tuple[str, ...]
    tags: tuple[str, ...]
    # Whether two tokens in a row with the same bare tag, such as BODY BODY, are one mention.
    joins_bare_tags: bool = True


DOCCANO_RULES = OffsetRules(crlf_varies=True, utf16="sometimes")
BROWSER_RULES = OffsetRules(utf16="sometimes")
INCLUSIVE_RULES = OffsetRules(ends="inclusive")
UIMA_RULES = OffsetRules(utf16="always")

# The first row whose keys a span has is used.
SPAN_LAYOUTS = (
    SpanLayout("start", "end", quotes=("value",), marker="validated"),  # MedCATtrainer
    SpanLayout("start", "end"),  # bingli, HwaMei-Privacy, Label Studio, Prodigy
    SpanLayout("startoffset", "endoffset", DOCCANO_RULES),  # Doccano
    # CMeEE's ends are inclusive, and those of CMeEE-V2 are exclusive.
    SpanLayout("startidx", "endidx", OffsetRules(ends="either"), quotes=("entity",)),
    SpanLayout("startindex", "endindex", OffsetRules(ends="either")),
    SpanLayout("startpos", "endpos"),  # CCKS 2019 to 2021
    SpanLayout("startchar", "endchar"),  # spaCy, Stanza
    SpanLayout("beginoffset", "endoffset"),  # Amazon Comprehend
    SpanLayout("begin", "end", OffsetRules(ends="either")),  # Exclusive in UIMA, and inclusive in Spark NLP
    SpanLayout("start", "endoffset"),
    SpanLayout("startoffset", "end"),
    SpanLayout("offset", "end"),
    SpanLayout("offset", None),  # ChineseBLUE
    SpanLayout("start", None),
    SpanLayout("startoffset", None),
)
# The keys of a span, in order of preference.
TYPE_KEYS = ("type", "label", "labels", "labeltype", "entitytype", "entitygroup", "tag", "category", "cui", "entity")
QUOTE_KEYS = ("text", "mention")
# Any other key can quote the mentions too. For these, it is enough that most values are as long as their span.
LIKELY_QUOTE_KEYS = ("entity", "word", "span", "surface", "spantext", "entitytext", "mentiontext", "mentions")
# MedCATtrainer keeps the spans that an annotator rejected, with one of these set.
REJECTED_KEYS = ("deleted", "killed", "irrelevant")

# The keys that hold a record's spans, in order of preference.
SPAN_KEYS = ("entities", "mentiondata", "spans", "annotations", "label", "labels")
# These have other uses too, so they count only if they hold spans.
OTHER_SPAN_KEYS = ("ents", "entity", "entitylist", "namedentities", "mentions", "ner", "tags")
# The keys that hold the text, if no field has one of the names that the corpus readers know.
TEXT_KEYS = ("originaltext", "sentence", "data", "texta", "rawtext", "fulltext", "document")

TOKEN_KEYS = ("tokens", "words", "chars", "characters", "token", "word", "character", "char", "text", "sentence")
TOKEN_LAYOUTS = (
    TokenLayout(("word",), ("wordlabel",), joins_bare_tags=False),  # Chinese HealthNER
    TokenLayout(("character",), ("characterlabel",)),
    # Hugging Face, and most training scripts.
    TokenLayout(TOKEN_KEYS, ("nertags", "nertag", "nerlabels", "ner", "biotags", "tags", "labels", "tag", "label")),
)


def user_keys_of(settings: AnnotationSettings) -> UserKeys:
    return {role: canonical_name(key) for role, key in settings.label_keys().items()}


def keys_by_name(record: Mapping[str, Any]) -> dict[str, str]:
    """Return the keys that have a value, by their canonical spelling. In a table, a missing value is a null."""
    return {canonical_name(key): key for key, value in record.items() if value is not None}


def first_key(keys: Mapping[str, str], names: Iterable[str | None]) -> str | None:
    """Return the key for the first of `names` that is among `keys`, the result of `keys_by_name`."""
    return next((keys[name] for name in names if name and name in keys), None)
