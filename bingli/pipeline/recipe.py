"""The schema of a recipe: the YAML file that holds the inputs and settings of every stage of `bingli run`."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import Field, field_validator, model_validator

from bingli.pipeline.recipe_files import RUN_RECIPES, WORD2VEC_VECTORS, read_recipe
from corpus.settings import AnnotationSettings, CorpusSettings
from pretrain.embeddings.settings import EmbedderSettings, RetrievalSettings
from pretrain.settings import PretrainSettings, Word2VecSettings
from redaction.settings import FitSettings
from runkit.files import AnyPath
from runkit.settings import Settings
from tagging.benchmark.settings import BenchmarkSettings, Labels, ModelEntry
from tagging.settings import FinetuneSettings
from tokenization.settings import DEFAULT_MODEL, TokenizeSettings

# The name of the model that shows what the run's Word2Vec is worth.
WITH_WORD2VEC = "BiLSTM + Word2Vec"
# The key of the surrogates, in the output folder of a run whose recipe names none.
KEY_FILE = "surrogates.key"
# Top-level keys that apply to every stage that does not set them itself.
_SHARED_FIELDS = ("layers", "seed", "seeds", "allow_pickle", "title", "remark")

StageSettings = TypeVar("StageSettings", bound=Settings)


def _bilstm_with_and_without_word2vec() -> list[ModelEntry]:
    with_vectors = FinetuneSettings(vectors=Path(WORD2VEC_VECTORS))
    return [
        ModelEntry(model="bilstm", name="BiLSTM", methods=[]),
        ModelEntry(model="bilstm", name=WITH_WORD2VEC, methods=[], finetune=with_vectors),
    ]


class ComparisonSettings(BenchmarkSettings):
    """The `benchmark` section of a recipe."""

    # The models to score besides the base and adapted checkpoints.
    models: list[ModelEntry] = Field(default_factory=_bilstm_with_and_without_word2vec)


class RetrievalSection(RetrievalSettings):
    """The `retrieval` section of a recipe."""

    # A file of matching pairs. By default, held-out notes are used.
    pairs: Path | None = None
    # Other embedders to score.
    models: list[str] = Field(default=[])


class Recipe(Settings):
    """A validated recipe. Each field is a key of the YAML file."""

    format_version: Literal[1] = 1
    title: str = "bingli run"
    remark: str = ""
    notes: list[Path] = Field(default=[])
    labels: Labels | None = None
    model: str = DEFAULT_MODEL
    # The --out of the previous run, whose corpus, vectors and checkpoint this one continues.
    after: Path | None = None
    layers: int | None = Field(default=None, ge=1)
    seed: int = Field(default=0, ge=0, lt=1 << 32)
    # How many times each model is fine-tuned.
    seeds: int = Field(default=1, ge=1)
    # Also pretrain on each of these fractions of the corpus, for as many steps, to see whether more text would help.
    corpus_shares: list[Annotated[float, Field(gt=0, lt=1)]] = Field(default=[])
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
    # With this section, or `true`, an embedder is trained from the adapted checkpoint and scored.
    embedder: EmbedderSettings | None = None
    retrieval: RetrievalSection = Field(default_factory=RetrievalSection)
    # Terms whose Word2Vec neighbours the report lists. The lists quote the corpus.
    neighbours: list[str] = Field(default=[])
    finetune: FinetuneSettings = Field(default_factory=FinetuneSettings)
    benchmark: ComparisonSettings = Field(default_factory=ComparisonSettings)

    @field_validator("embedder", mode="before")
    @classmethod
    def _read_switch(cls, value: Any) -> Any:
        if isinstance(value, bool):
            return {} if value else None
        return value

    @model_validator(mode="after")
    def _check_settings_have_an_effect(self) -> Self:
        if self.retrieval.model_fields_set and not self.embedder:
            raise ValueError("'retrieval' needs 'embedder: true'")
        if self.benchmark.model_fields_set and not self.has_test_sets:
            raise ValueError("'benchmark' needs 'labels' with a test set in 'within' or 'cross'")
        if self.benchmark.snapshots and not self.pretrain.snapshot_every:
            raise ValueError("'benchmark.snapshots' needs 'pretrain.snapshot_every'")
        if self.corpus_shares and self.pretrain.corpus_share < 1:
            raise ValueError("give 'corpus_shares' or 'pretrain.corpus_share', but not both")
        return self

    @property
    def has_test_sets(self) -> bool:
        return bool(self.labels and self.labels.tests())

    @property
    def start_model(self) -> str:
        """The checkpoint that pretraining starts from, and that the result is compared with."""
        return str(self.after.absolute() / "pretrain") if self.after else self.model

    @property
    def training_corpus_name(self) -> str:
        """The folder in the run's output that the models are trained on."""
        if self.surrogates:
            return "surrogates"
        return "planted" if self.canaries else "corpus"

    def fit_settings(self) -> FitSettings:
        """Return the settings of the de-identifier that `surrogates: true` trains."""
        settings = self.with_top_level(self.fit)
        # The labels are read in the same way as for fine-tuning.
        changes = self.finetune.model_dump(include=set(AnnotationSettings.model_fields), exclude_unset=True)
        changes |= {"language": settings.language, "model": settings.model or None}
        if not settings.model and self.model != DEFAULT_MODEL:
            # The recipe's model may be the only one on this machine.
            changes["model"] = self.model
        return settings.model_copy(update=changes)

    def share_folders(self, out: Path) -> dict[float, Path]:
        """Return the pretraining folder of each of the `corpus_shares`, smallest first."""
        return {share: out / "shares" / f"{share:g}" for share in sorted(self.corpus_shares)}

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
