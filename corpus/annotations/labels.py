"""`LabelMap`: rename span types from one labelling scheme to another. The built-in schemes are in `labels.yaml`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

import yaml

from corpus.document import Span
from corpus.readers.yaml_file import read_yaml
from runkit.errors import UserError, did_you_mean


@dataclass(frozen=True)
class LabelMap:
    """Maps span types to new names, ignoring case."""

    # From the upper-cased type to its new name. None drops the span.
    targets: Mapping[str, str | None]

    @classmethod
    def load(cls, name: str) -> Self:
        """Load a built-in scheme by its name, or a YAML or JSON file of FROM: TO entries."""
        schemes = _load_builtin()["schemes"]
        if name in schemes:
            return cls(_builtin_targets(name))
        if not Path(name).exists():
            raise UserError(
                f"The label map '{name}' is not a file or one of {', '.join(schemes)}.{did_you_mean(name, schemes)}"
            )
        return cls(_read_targets(name))

    def knows(self, span_type: str) -> bool:
        """Return whether the map has an entry for this type."""
        return span_type.upper() in self.targets

    def get(self, span_type: str) -> str | None:
        """Return a type's new name, or None if its spans are dropped. A type without an entry stays unchanged."""
        return self.targets.get(span_type.upper(), span_type)

    def apply(self, spans: Iterable[Span]) -> tuple[Span, ...]:
        """Return the spans with their new types, sorted and without repeats."""
        renamed = set()
        for span in spans:
            if new_type := self.get(span.type):
                renamed.add(span._replace(type=new_type))
        return tuple(sorted(renamed))


def label_map_file(name: str | None) -> Path | None:
    """Return the file that a value of --label-map names, or None if it names a built-in scheme or nothing."""
    return Path(name) if name and name not in _load_builtin()["schemes"] else None


@cache
def _load_builtin() -> dict[str, Any]:
    return yaml.safe_load((Path(__file__).parent / "labels.yaml").read_text(encoding="utf-8"))


def _builtin_targets(scheme_name: str) -> dict[str, str | None]:
    builtin = _load_builtin()
    scheme = builtin["schemes"][scheme_name]
    targets = {}
    for category, span_types in builtin["categories"].items():
        for span_type in span_types.split():
            targets[span_type.upper()] = scheme[category]
    # The scheme's own types always map to themselves.
    return targets | {target.upper(): target for target in scheme.values() if target}


def _read_targets(file_name: str) -> dict[str, str | None]:
    entries = read_yaml(Path(file_name))
    if not isinstance(entries, dict) or not all(isinstance(target, str | None) for target in entries.values()):
        raise UserError(f"{file_name} is not a label map. Write a line such as `DOCTOR: PERSON` for each type.")
    targets = {}
    for span_type, target in entries.items():
        new_name = (target or "").strip()
        targets[str(span_type).strip().upper()] = new_name or None
    return targets
