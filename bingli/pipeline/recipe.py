"""Recipes: one YAML file with every stage's inputs and settings."""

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

# What a recipe says once, for the stages that do not say otherwise.
_SHARED = ("layers", "seed", "allow_pickle")

StageSettings = TypeVar("StageSettings", bound=Settings)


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
    # True trains a de-identifier on `labels`, or without any. A folder is one that `fit` wrote; "rules" needs none.
    surrogates: bool | Literal["rules"] | Path = False
    key_file: Path | None = None
    canaries: list[Annotated[int, Field(ge=1, le=10_000)]] = Field(default=[])
    fit: FitSettings = Field(default_factory=FitSettings)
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
    return read_recipe(source, Recipe, RUN_RECIPES, home)
