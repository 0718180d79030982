"""Maps from one scheme of types to another."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

import yaml

from corpus.document import Span
from corpus.readers.yaml_file import read_yaml
from runkit.errors import UserError, did_you_mean


@dataclass(frozen=True)
class LabelMap:
    # By upper-cased type. None drops the span.
    targets: Mapping[str, str | None]

    @classmethod
    def load(cls, name: str) -> Self:
        """A shipped scheme, or a YAML or JSON file of FROM: TO."""
        kinds, schemes = _shipped()
        if name in schemes:
            targets = {each.upper(): schemes[name][kind] for kind, types in kinds.items() for each in types.split()}
            return cls(targets | {target.upper(): target for target in schemes[name].values() if target})
        if not Path(name).exists():
            raise UserError(
                f"The label map '{name}' is not a file or one of {', '.join(schemes)}.{did_you_mean(name, schemes)}"
            )
        content = read_yaml(Path(name))
        if not isinstance(content, dict) or not all(each is None or isinstance(each, str) for each in content.values()):
            raise UserError(f"{name} is not a label map. Write a line such as `DOCTOR: PERSON` for each type.")
        return cls({str(key).strip().upper(): (value or "").strip() or None for key, value in content.items()})

    def knows(self, kind: str) -> bool:
        return kind.upper() in self.targets

    def get(self, kind: str) -> str | None:
        """A type that the map does not name stays as it is."""
        return self.targets.get(kind.upper(), kind)

    def apply(self, spans: Iterable[Span]) -> tuple[Span, ...]:
        return tuple(sorted({span._replace(type=kind) for span in spans if (kind := self.get(span.type))}))


@cache
def _shipped() -> tuple[dict[str, str], dict[str, dict[str, str | None]]]:
    content = yaml.safe_load((Path(__file__).parent / "labels.yaml").read_text(encoding="utf-8"))
    return content["kinds"], content["schemes"]
