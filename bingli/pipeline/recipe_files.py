"""Read a recipe of any kind from its YAML file, or a shipped one by name."""

from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin

from pydantic import BaseModel, ValidationError

from corpus.readers.yaml_file import read_yaml
from runkit.errors import UserError, did_you_mean
from runkit.files import AnyPath
from runkit.settings import explain
from tagging.settings import SMALL_MODELS

SHIPPED = Path(__file__).parent / "recipes"
RUN_RECIPES = {name: SHIPPED / f"{name}.yaml" for name in ("cpu", "paper")}
BENCHMARK_RECIPES = {"hwamei": SHIPPED / "hwamei.yaml"}

_FORMAT_VERSION = 1
# Each is either a name that bingli knows or a path.
_NAMES_OR_PATHS = ("model", "label_map", "coarse")

AnyRecipe = TypeVar("AnyRecipe", bound=BaseModel)


def read_recipe(source: AnyPath, kind: type[AnyRecipe], shipped: dict[str, Path], home: Path | None) -> AnyRecipe:
    """Paths count from `home`: by default the recipe's own folder, or the working folder for a shipped one."""
    path = Path(source)
    if not path.is_file() and not path.suffix:
        path, home = _shipped(str(source), shipped), home or Path()
    content = read_yaml(path)
    if not isinstance(content, dict):
        raise UserError(f"{path} is not a recipe: it has no keys. `bingli init` writes one to edit.")
    if isinstance(version := content.get("format_version"), int) and version > _FORMAT_VERSION:
        raise UserError(
            f"{path} has format version {version}; this bingli reads up to {_FORMAT_VERSION}. Upgrade bingli."
        )
    if "models" in content and "models" not in kind.model_fields:
        raise UserError(f"{path} is a benchmark's recipe. Run it with `bingli benchmark`.")
    if "notes" in content and "notes" not in kind.model_fields:
        raise UserError(f"{path} is a recipe for `bingli run`. `bingli init --recipe hwamei` writes a benchmark's.")
    try:
        return kind.model_validate(_tidy(content, kind, home or path.parent))
    except ValidationError as error:
        raise UserError(f"{path}: {explain(error, kind)}") from None


def write_starter(name: str, path: Path) -> Path:
    starter = _shipped(name, RUN_RECIPES | BENCHMARK_RECIPES)
    path = path / "recipe.yaml" if path.is_dir() else path
    if path.exists():
        raise UserError(f"{path} exists. Name another file, or remove that one.")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(starter.read_bytes())
    return path


def _shipped(name: str, recipes: dict[str, Path]) -> Path:
    if name not in recipes:
        raise UserError(
            f"'{name}' is not a recipe file or a shipped recipe ({', '.join(recipes)}).{did_you_mean(name, recipes)}"
        )
    return recipes[name]


def _tidy(content: dict[Any, Any], model: type[BaseModel], home: Path) -> dict[str, Any]:
    """Accept keys spelled as flags, empty sections and a lone value for a list, and anchor the paths."""
    tidied = {}
    for spelled, value in content.items():
        key = str(spelled).replace("-", "_")
        annotation = model.model_fields[key].annotation if key in model.model_fields else None
        kinds = (annotation, *get_args(annotation))
        section = next((kind for kind in kinds if isinstance(kind, type) and issubclass(kind, BaseModel)), None)
        is_list = any(get_origin(kind) is list for kind in kinds)
        if value is None and (section or is_list):
            continue
        items = value if is_list and isinstance(value, list) else [value]
        if section and key == "models":
            items = [{"model": item} if isinstance(item, str) else item for item in items]
        if section:
            items = [_tidy(item, section, home) if isinstance(item, dict) else item for item in items]
        elif Path in kinds and not (key == "surrogates" and value in (True, False, "rules")):
            items = [
                item if isinstance(item, dict | list | None) else home / Path(str(item)).expanduser() for item in items
            ]
        elif key in _NAMES_OR_PATHS and isinstance(value, str) and value.lower() not in SMALL_MODELS:
            is_path = (home / value).is_dir() if key == "model" else (home / value).is_file()
            items = [str((home / value).absolute()) if is_path or value.startswith(".") else value]
        tidied[key] = items if is_list else items[0]
    return tidied
