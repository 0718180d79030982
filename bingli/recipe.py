"""Recipes: one YAML file with every stage's inputs and settings."""

from pathlib import Path
from typing import Any, Literal, TypeVar, get_args, get_origin

import yaml
from pydantic import BaseModel, Field, ValidationError

from corpus.readers.encoding import open_text
from corpus.readers.source import Source
from corpus.settings import CorpusSettings
from pretrain.settings import PretrainSettings, Word2VecSettings
from runkit.errors import UserError, did_you_mean
from runkit.files import AnyPath, require_file
from runkit.settings import Settings, explain
from tagging.settings import FinetuneSettings
from tokenization.settings import DEFAULT_MODEL, TokenizeSettings

SHIPPED = Path(__file__).parent / "recipes"
_STARTERS = ("cpu", "paper")
_FORMAT_VERSION = 1
# What a recipe says once, for the stages that do not say otherwise.
_SHARED = ("layers", "seed", "allow_pickle")

StageSettings = TypeVar("StageSettings", bound=Settings)


class Labels(Settings):
    train: Path
    dev: Path
    within: list[Path] = Field(default=[], description="Test sets from the training notes' hospital.")
    cross: list[Path] = Field(default=[], description="Test sets from other hospitals.")

    def tests(self) -> dict[str, Path]:
        """By a name that is unique and fit for a folder."""
        named: dict[str, Path] = {}
        for path in (*self.within, *self.cross):
            named[f"{path.stem}-{len(named) + 1}" if path.stem in named else path.stem] = path
        return named


class Recipe(Settings):
    format_version: Literal[1] = 1
    title: str = "bingli run"
    remark: str = ""
    notes: list[Path] = Field(default=[])
    labels: Labels | None = None
    model: str = DEFAULT_MODEL
    layers: int | None = Field(default=None, ge=1)
    seed: int = Field(default=0, ge=0, lt=1 << 32)
    allow_pickle: bool = False
    corpus: CorpusSettings = Field(default_factory=CorpusSettings)
    word2vec: Word2VecSettings = Field(default_factory=Word2VecSettings)
    tokenize: TokenizeSettings = Field(default_factory=TokenizeSettings)
    pretrain: PretrainSettings = Field(default_factory=PretrainSettings)
    finetune: FinetuneSettings = Field(default_factory=FinetuneSettings)

    def corpus_without_benchmark(self) -> CorpusSettings:
        scored = [self.labels.dev, *self.labels.tests().values()] if self.labels else []
        return self.corpus.model_copy(update={"exclude": [*self.corpus.exclude, *scored]})

    def with_shared(self, settings: StageSettings) -> StageSettings:
        unset = type(settings).model_fields.keys() - settings.model_fields_set
        return settings.model_copy(update={name: getattr(self, name) for name in _SHARED if name in unset})


def load_recipe(source: AnyPath, home: Path | None = None) -> Recipe:
    """Paths count from `home`: by default the recipe's own folder, or the working folder for a shipped one."""
    path = Path(source)
    if not path.is_file() and not path.suffix:
        path, home = _starter(str(source)), home or Path()
    try:
        with open_text(Source(require_file(path)), None) as stream:
            content = yaml.load(stream.read(), _UniqueKeyLoader)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{path}:{mark.line + 1}" if mark else path
        raise UserError(
            f"{place} is not valid YAML: {getattr(error, 'problem', 'it has unreadable characters')}."
        ) from error
    if not isinstance(content, dict):
        raise UserError(f"{path} is not a recipe: it has no keys. `bingli init` writes one to edit.")
    if isinstance(version := content.get("format_version"), int) and version > _FORMAT_VERSION:
        raise UserError(
            f"{path} has format version {version}; this bingli reads up to {_FORMAT_VERSION}. Upgrade bingli."
        )
    home = home or path.parent
    try:
        recipe = Recipe.model_validate(_tidy(content, Recipe, home))
    except ValidationError as error:
        raise UserError(f"{path}: {explain(error, Recipe)}") from None
    is_folder = (home / recipe.model).exists() or recipe.model.startswith(".")
    return recipe.model_copy(update={"model": str(home / recipe.model)}) if is_folder else recipe


def write_starter(name: str, path: Path) -> Path:
    starter = _starter(name)
    path = path / "recipe.yaml" if path.is_dir() else path
    if path.exists():
        raise UserError(f"{path} exists. Name another file, or remove that one.")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(starter.read_bytes())
    return path


def _starter(name: str) -> Path:
    if name not in _STARTERS:
        raise UserError(
            f"'{name}' is not a recipe file or a shipped recipe ({', '.join(_STARTERS)})."
            + did_you_mean(name, _STARTERS)
        )
    return SHIPPED / f"{name}.yaml"


def _tidy(content: dict[Any, Any], model: type[BaseModel], home: Path) -> dict[str, Any]:
    """Accept keys spelled as flags, empty sections and a lone value for a list, and anchor the paths."""
    tidied = {}
    for spelled, value in content.items():
        key = str(spelled).replace("-", "_")
        annotation = model.model_fields[key].annotation if key in model.model_fields else None
        kinds = (annotation, *get_args(annotation))
        section = next((kind for kind in kinds if isinstance(kind, type) and issubclass(kind, BaseModel)), None)
        if value is None and (section or get_origin(annotation) is list):
            continue
        if section and isinstance(value, dict):
            value = _tidy(value, section, home)
        if get_origin(annotation) is list and not isinstance(value, list):
            value = [value]
        if Path in kinds and value is not None and not isinstance(value, dict):
            anchored = [home / Path(str(each)).expanduser() for each in (value if isinstance(value, list) else [value])]
            value = anchored if isinstance(value, list) else anchored[0]
        tidied[key] = value
    return tidied


class _UniqueKeyLoader(yaml.SafeLoader):
    """PyYAML lets the second of two equal keys win in silence."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"the key '{key.value}' is given twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)
