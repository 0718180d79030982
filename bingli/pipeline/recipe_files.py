"""Read a `run` or `benchmark` recipe from a YAML file, or one of the shipped recipes by name."""

from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin

from pydantic import BaseModel, ValidationError

from corpus.readers.yaml_file import read_yaml
from runkit.errors import UserError, did_you_mean
from runkit.files import AnyPath
from runkit.settings import format_validation_error
from tagging.settings import SMALL_MODELS

SHIPPED = Path(__file__).parent / "recipes"
RUN_RECIPES = {name: SHIPPED / f"{name}.yaml" for name in ("adapt", "cpu", "paper", "paper-grid")}
BENCHMARK_RECIPES = {name: SHIPPED / f"{name}.yaml" for name in ("hwamei", "i2b2", "code-mixed")}
# In the `benchmark` section of a run's recipe, these stand for the models that the run starts from and trains.
BASE, ADAPTED, WORD2VEC_VECTORS = "$base", "$adapted", "$word2vec"

_FORMAT_VERSION = 1
# Keys whose value is either a name, such as that of a model on the Hub, or a path.
_NAME_OR_PATH_KEYS = ("model", "models", "label_map", "tag_names", "coarse", "deepspeed")

AnyRecipe = TypeVar("AnyRecipe", bound=BaseModel)


def read_recipe(source: AnyPath, schema: type[AnyRecipe], shipped: dict[str, Path], base_dir: Path | None) -> AnyRecipe:
    """Read and validate the recipe that `source` names, which is a file or a key of `shipped`.

    Relative paths start at `base_dir`. By default that is the recipe's folder, or the working folder if it is shipped.
    """
    path = Path(source)
    if not path.is_file() and not path.suffix:
        path = _find_shipped(str(source), shipped)
        base_dir = base_dir or Path()
    content = read_yaml(path)
    _check_kind_and_version(path, content, schema)
    try:
        return schema.model_validate(_normalize_section(content, schema, base_dir or path.parent))
    except ValidationError as error:
        raise UserError(f"{path}: {format_validation_error(error, schema)}") from None


def copy_shipped_recipe(name: str, path: Path) -> Path:
    """Copy a shipped recipe to the file `path`, or into it if it is a folder. Return the new file."""
    source = _find_shipped(name, RUN_RECIPES | BENCHMARK_RECIPES)
    if path.is_dir():
        path = path / "recipe.yaml"
    if path.exists():
        raise UserError(f"{path} exists. Choose another file name, or remove that file.")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(source.read_bytes())
    return path


def _find_shipped(name: str, recipes: dict[str, Path]) -> Path:
    if name not in recipes:
        raise UserError(
            f"'{name}' is not a recipe file or a shipped recipe ({', '.join(recipes)}).{did_you_mean(name, recipes)}"
        )
    return recipes[name]


def _check_kind_and_version(path: Path, content: Any, schema: type[BaseModel]) -> None:
    if not isinstance(content, dict):
        raise UserError(f"{path} is not a recipe: it has no keys. `bingli init` writes one to edit.")
    version = content.get("format_version")
    if isinstance(version, int) and version > _FORMAT_VERSION:
        raise UserError(
            f"{path} has format version {version}; this bingli reads up to {_FORMAT_VERSION}. Upgrade bingli."
        )
    if "models" in content and "models" not in schema.model_fields:
        raise UserError(f"{path} is a benchmark recipe. Run it with `bingli benchmark`.")
    if "notes" in content and "notes" not in schema.model_fields:
        raise UserError(
            f"{path} is a recipe for `bingli run`. `bingli init --recipe hwamei` writes a benchmark recipe."
        )


def _normalize_section(content: dict[Any, Any], schema: type[BaseModel], base_dir: Path) -> dict[str, Any]:
    """Turn YAML as people write it into what `schema` validates.

    Keys may have hyphens like flags, sections may be empty, and a single value may stand for a list.
    """
    normalized = {}
    for written_key, value in content.items():
        key = str(written_key).replace("-", "_")
        # An unknown key has no types. It is passed on, so that validation reports it.
        annotation = schema.model_fields[key].annotation if key in schema.model_fields else None
        types = (annotation, *get_args(annotation))
        section = next((kind for kind in types if isinstance(kind, type) and issubclass(kind, BaseModel)), None)
        is_list = any(get_origin(kind) is list for kind in types)
        if value is None and (section or is_list):
            continue

        items = value if is_list and isinstance(value, list) else [value]
        if section:
            items = [_normalize_subsection(key, item, section, base_dir) for item in items]
        elif Path in types:
            items = [_resolve_path(key, item, base_dir) for item in items]
        elif key in _NAME_OR_PATH_KEYS:
            items = [_resolve_name_or_path(key, item, base_dir) if isinstance(item, str) else item for item in items]
        normalized[key] = items if is_list else items[0]
    return normalized


def _normalize_subsection(key: str, value: Any, schema: type[BaseModel], base_dir: Path) -> Any:
    if key == "models" and isinstance(value, str):
        value = {"model": value}
    return _normalize_section(value, schema, base_dir) if isinstance(value, dict) else value


def _resolve_path(key: str, value: Any, base_dir: Path) -> Any:
    is_switch = key == "surrogates" and value in (True, False, "rules")
    if is_switch or value == WORD2VEC_VECTORS or isinstance(value, dict | list | None):
        return value
    return base_dir / Path(str(value)).expanduser()


def _resolve_name_or_path(key: str, value: str, base_dir: Path) -> str:
    """Treat `value` as a path if it exists or starts with a dot, unless it names a built-in model."""
    if value.lower() in SMALL_MODELS:
        return value
    path = base_dir / value
    exists = path.is_dir() if key in ("model", "models") else path.is_file()
    return str(path.absolute()) if exists or value.startswith(".") else value
