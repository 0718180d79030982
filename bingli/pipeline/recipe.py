"""The schema of a recipe: the YAML file that holds the inputs and settings of every stage of `bingli run`."""

from pathlib import Path
from typing import Annotated, Literal, TypeVar

from pydantic import Field

from bingli.pipeline.recipe_files import RUN_RECIPES, read_recipe
from corpus.settings import CorpusSettings
from pretrain.settings import PretrainSettings, Word2VecSettings
from redaction.settings import FitSettings
from runkit.files import AnyPath
from runkit.settings import Settings
from tagging.benchmark.settings import Labels
from tagging.settings import FinetuneSettings
from tokenization.settings import DEFAULT_MODEL, TokenizeSettings

# Top-level keys that apply to every stage that does not set them itself.
_SHARED_FIELDS = ("layers", "seed", "allow_pickle")

StageSettings = TypeVar("StageSettings", bound=Settings)


class Recipe(Settings):
    """A validated recipe. Each field is a key of the YAML file."""

    format_version: Literal[1] = 1
    title: str = "bingli run"
    remark: str = ""
    notes: list[Path] = Field(default=[])
    labels: Labels | None = None
    model: str = DEFAULT_MODEL
    layers: int | None = Field(default=None, ge=1)
    seed: int = Field(default=0, ge=0, lt=1 << 32)
    allow_pickle: bool = False
    # Pretrain on surrogates. True trains a de-identifier first, a path names one, and "rules" uses only the rules.
    surrogates: bool | Literal["rules"] | Path = False
    key_file: Path | None = None
    # How many times each group of synthetic records is planted in the corpus, for `audit`.
    canaries: list[Annotated[int, Field(ge=1, le=10_000)]] = Field(default=[])
    fit: FitSettings = Field(default_factory=FitSettings)
    corpus: CorpusSettings = Field(default_factory=CorpusSettings)
    word2vec: Word2VecSettings = Field(default_factory=Word2VecSettings)
    tokenize: TokenizeSettings = Field(default_factory=TokenizeSettings)
    pretrain: PretrainSettings = Field(default_factory=PretrainSettings)
    finetune: FinetuneSettings = Field(default_factory=FinetuneSettings)

    def corpus_without_benchmark(self) -> CorpusSettings:
        """Return the corpus settings, with the dev and test notes excluded so that they are never pretrained on."""
        scored = [self.labels.dev, *self.labels.tests().values()] if self.labels else []
        return self.corpus.model_copy(update={"exclude": [*self.corpus.exclude, *scored]})

    def with_top_level(self, settings: StageSettings) -> StageSettings:
        """Return a stage's settings, with the recipe's top-level values for those that it leaves unset."""
        unset = type(settings).model_fields.keys() - settings.model_fields_set
        shared = {name: getattr(self, name) for name in _SHARED_FIELDS if name in unset}
        return settings.model_copy(update=shared)


def load_recipe(source: AnyPath, base_dir: Path | None = None) -> Recipe:
    """Read a recipe file, or a shipped recipe by name. Relative paths start at `base_dir`, if it is given."""
    return read_recipe(source, Recipe, RUN_RECIPES, base_dir)
