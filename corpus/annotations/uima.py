"""Read UIMA XMI, as INCEpTION and WebAnno export it, and choose the label of an annotation in any of their formats.

An XMI file is one note. Its text is in the `Sofa` element, and each annotation is an element with `begin` and `end`.
"""

from collections.abc import Iterator, Mapping
from xml.etree import ElementTree

from corpus.annotations.convention_choice import RawNote
from corpus.annotations.layouts import TYPE_KEYS, UIMA_RULES, first_key, keys_by_name
from corpus.annotations.offsets import SpanValidator, parse_raw_span
from corpus.document import Document
from corpus.readers.encoding import is_undecoded, open_text
from corpus.readers.field_names import canonical_name
from corpus.readers.fields import UNDECODED
from corpus.readers.source import Source
from corpus.settings import AnnotationSettings
from runkit.errors import UserError

# A file is one note, with about 100 characters for each of its tokens.
MAX_FILE_CHARS = 200_000_000

_BLOCK_CHARS = 1 << 20
_NOT_FEATURES = ("begin", "end", "sofa")
# Only relations and the links of chains have these.
_RELATION_FEATURES = frozenset({"Governor", "Dependent", "referenceType", "referenceRelation", "next"})
# `identifier` links a named entity to a knowledge base.
_NEVER_LABELS = ("identifier", "comment")


def is_entity_layer(layer: str, settings: AnnotationSettings) -> bool:
    """Return whether a layer, such as `webanno.custom.Span`, holds entities and not tokens or parts of speech."""
    package, _, name = layer.rpartition(".")
    if named := settings.label_keys().get("spans"):
        return canonical_name(named) in map(canonical_name, (name, layer))
    return package.endswith(".ner.type") or "custom" in package.split(".")


def choose_label(layer: str, features: Mapping[str, str], settings: AnnotationSettings, place: str) -> str:
    """Return an annotation's type: the value of its label feature, or the layer's name if it has no features."""
    features = {key: value for key, value in features.items() if value and key not in _NEVER_LABELS}
    named = canonical_name(settings.label_keys().get("type", ""))
    if key := first_key(keys_by_name(features), (named, "value", *TYPE_KEYS)):
        return features[key]
    # A check box is not a label.
    labels = {key: value for key, value in features.items() if value not in ("true", "false")}
    if len(labels) > 1:
        raise UserError(
            f"{place} has several features that may be its type: {', '.join(labels)}. "
            "Choose one with --label-key type=FEATURE."
        )
    return next(iter(labels.values()), layer.rpartition(".")[2])


def oversized_file(source: Source) -> UserError:
    return UserError(f"{source} has more than {MAX_FILE_CHARS:,} characters. Export one note to a file.")


def read_xmi(name: str, source: Source, validator: SpanValidator) -> Document:
    """Read the one note of an XMI file."""
    settings = validator.settings
    texts = {}  # By the id of their Sofa.
    annotations = []
    for layer, attributes in _elements(source, settings.encoding):
        if layer == "uima.cas.Sofa" and "sofaString" in attributes:
            texts[attributes.get("sofaID", "")] = attributes["sofaString"]
        elif "end" in attributes and is_entity_layer(layer, settings) and _RELATION_FEATURES.isdisjoint(attributes):
            annotations.append((layer, attributes))
    if len(texts) != 1:
        raise UserError(f"{source} holds {len(texts)} texts, and must hold one. Export it again as UIMA CAS XMI.")
    (text,) = texts.values()

    raw_spans = []
    for number, (layer, attributes) in enumerate(annotations, 1):
        place = f"{source}: annotation {number}"
        features = {key: value for key, value in attributes.items() if key not in _NOT_FEATURES and "}" not in key}
        label = layer if validator.is_text_only else choose_label(layer, features, settings, place)
        # A writer may leave out a begin of 0.
        raw_spans.append(parse_raw_span(place, attributes.get("begin", 0), attributes["end"], label))
    (spans,) = validator.validate_file([RawNote(text, raw_spans, UIMA_RULES)])
    return Document(name, text, str(source), spans=spans)


def _elements(source: Source, encoding: str | None) -> Iterator[tuple[str, dict[str, str]]]:
    """Return the UIMA type and the attributes of each element.

    `xml_events` drops namespaces, and only the namespace tells a custom layer from a built-in one.
    """
    collector = _ElementCollector(source)
    parser = ElementTree.XMLParser(target=collector)
    num_chars = 0
    try:
        with open_text(source, encoding) as stream:
            # Expat parses an unfinished element again with each block, so the blocks must grow to keep that linear.
            while block := stream.read(max(_BLOCK_CHARS, num_chars // 4)):
                if is_undecoded(block):
                    raise UserError(f"{source}: {UNDECODED}")
                parser.feed(block if num_chars else block.lstrip())
                num_chars += len(block)
                if num_chars > MAX_FILE_CHARS:
                    raise oversized_file(source)
                yield from collector.take()
        parser.close()
    except ElementTree.ParseError as error:
        line, _ = error.position
        raise UserError(f"{source}:{line}: the XML is not well formed. Export it again as XMI (XML 1.0).") from error
    yield from collector.take()


class _ElementCollector:
    """A target for `ElementTree.XMLParser` that builds no tree, and refuses the declaration of entities."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._elements: list[tuple[str, dict[str, str]]] = []

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        # {http:///webanno/custom.ecore}Span is the type webanno.custom.Span.
        layer = tag.removeprefix("{http:///").replace(".ecore}", ".").replace("/", ".")
        self._elements.append((layer, attributes))

    def doctype(self, *_: object) -> None:
        raise UserError(f"{self._source} has a DOCTYPE, which XMI does not use. Remove it.")

    def take(self) -> list[tuple[str, dict[str, str]]]:
        """Return the elements that have started since the last call."""
        elements, self._elements = self._elements, []
        return elements
