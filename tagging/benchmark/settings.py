"""The settings of `benchmark`, and its recipe: the labelled notes and the grid of models, heads, methods and seeds."""

import re
from collections import Counter
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, PositiveInt

from runkit.settings import Settings
from tagging.settings import FinetuneSettings

_METHOD = re.compile(
    r"""
    substitution
    | smoothing
    | average-(100|[1-9]\d?)  # the percentage of the last epochs whose weights are averaged
    | dropout-0(\.\d+)?
    | l2-\d+(\.\d+)?  # the weight decay
    """,
    re.VERBOSE,
)


def _check_method(name: str) -> str:
    if not _METHOD.fullmatch(name):
        raise ValueError(
            f"'{name}' is not a method. Use substitution, smoothing, "
            "or a name with a value, such as average-50, dropout-0.25 or l2-0.05"
        )
    return name


Head = Literal["plain", "crf", "bilstm", "bilstm-crf"]
Method = Annotated[str, AfterValidator(_check_method)]


class Labels(Settings):
    """The files of labelled notes: the `labels` section of a recipe."""

    train: Path
    dev: Path
    within: list[Path] = Field(default=[], description="Test sets from the same hospital as the training notes.")
    cross: list[Path] = Field(default=[], description="Test sets from other hospitals.")

    def tests(self) -> dict[str, Path]:
        """Return the test sets by name. Each name is unique, and can be used as the name of a folder.

        The name is the file's stem. If stems clash, the name of the file's folder is put in front.
        """
        paths = [*self.within, *self.cross]
        stem_counts = Counter(["train", "dev", *(path.stem for path in paths)])
        paths_by_name: dict[str, Path] = {}
        for path in paths:
            name = path.stem if stem_counts[path.stem] == 1 else f"{path.resolve().parent.name}-{path.stem}"
            while name in paths_by_name:
                name += "-2"
            paths_by_name[name] = path
        return paths_by_name


class ModelEntry(Settings):
    """One item of a recipe's `models`. Settings that it leaves out come from the top level of the recipe."""

    model: str
    name: str | None = None
    # The name of the model that this one is compared with.
    against: str | None = None
    heads: list[Head] | None = None
    methods: list[Method] | None = None
    seeds: int | None = Field(default=None, ge=1)
    finetune: FinetuneSettings = Field(default_factory=FinetuneSettings)


class BenchmarkSettings(Settings):
    """The settings of `benchmark`. Each field is a flag of the command and a top-level key of a recipe.

    Raises:
        ValueError: If a field is unknown or its value is invalid.

    Example:
        >>> settings = bingli.BenchmarkSettings(seeds=3, heads=["plain", "crf"], methods=["average-50"])
    """

    seeds: int = Field(
        default=5, ge=1, description="How many times to train each model. The seeds count up from --seed."
    )
    heads: list[Head] = Field(
        default=[], description="An output head to try on each model. Repeat the flag to try several."
    )
    methods: list[Method] = Field(
        default=[],
        description="A training method to try: substitution, smoothing, or a name with a value, such as average-50, "
        "dropout-0.25 or l2-0.05. Repeat the flag to try several.",
    )
    method_heads: list[Head] = Field(default=[], description="Try the methods only with these heads.")
    label_budget: list[PositiveInt | Literal["all"]] = Field(
        default=[],
        description="Train on at most this many notes, taken as whole patients, or on all. "
        "Repeat the flag for a learning curve.",
    )
    snapshots: bool = Field(
        default=False,
        description="Also fine-tune the snapshots of each output of `pretrain`, and choose the best on the dev set.",
    )
    analyse: str | None = Field(
        default=None, description="The model for the error and domain shift analyses. By default, the last one."
    )
    errors: bool = Field(
        default=False, description="Show each error in its context. The report then contains note text."
    )
    beta: float = Field(default=2, gt=0, description="How many times more recall counts than precision in F-beta.")
    coarse: str = Field(default="i2b2", description="The label map that merges types for the coarse scores.")
    title: str = Field(default="De-identification benchmark", description="The title of the report.")
    remark: str = Field(default="", description="Text to show under the title.")
    workers: int | None = Field(
        default=None,
        ge=1,
        description="How many models to train at once. By default, one for each GPU, or as many as the CPU cores and "
        "the memory allow.",
    )
    keep_taggers: bool = Field(
        default=True, description="Keep the tagger of every row and seed. A BERT-base tagger takes 0.4 GB."
    )

    runtime_fields = frozenset({"workers", "keep_taggers"})


class BenchmarkRecipe(BenchmarkSettings):
    """A whole benchmark, as a recipe file describes it."""

    format_version: Literal[1] = 1
    labels: Labels
    models: list[ModelEntry] = Field(min_length=1)
    finetune: FinetuneSettings = Field(default_factory=FinetuneSettings)

    # These two do affect the result, but the fingerprints of the notes and the rows already cover them.
    runtime_fields = BenchmarkSettings.runtime_fields | {"labels", "finetune"}
