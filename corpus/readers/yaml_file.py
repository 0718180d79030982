"""Read a YAML file that a user wrote, in any encoding that bingli detects."""

from pathlib import Path
from typing import Any

import yaml

from corpus.readers.encoding import open_text
from corpus.readers.source import Source
from runkit.errors import UserError
from runkit.files import require_file


def read_yaml(path: Path) -> Any:
    """Parse the file safely. A syntax error or a repeated key raises a `UserError` that names the line."""
    try:
        with open_text(Source(require_file(path)), encoding=None) as stream:
            return yaml.load(stream.read(), _UniqueKeyLoader)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        location = f"{path}:{mark.line + 1}" if mark else path
        problem = getattr(error, "problem", "it has unreadable characters")
        raise UserError(f"{location} is not valid YAML: {problem}.") from error


class _UniqueKeyLoader(yaml.SafeLoader):
    """A loader that refuses a repeated key. PyYAML's own silently keeps the last value."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"the key '{key.value}' is given twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)
