"""A benchmark's recipe: the labelled notes, and the grid of models, heads, methods and seeds."""

import re
from collections import Counter
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from runkit.settings import Settings
from tagging.settings import FinetuneSettings

METHOD = re.compile(r"(substitution|smoothing)|(average)-(100|[1-9]\d?)|(dropout)-(0(?:\.\d+)?)|(l2)-(\d+(?:\.\d+)?)")


def _known_method(name: str) -> str:
    if not METHOD.fullmatch(name):
        raise ValueError(f"'{name}' is not substitution, smoothing, or like average-50, dropout-0.25 or l2-0.05")
    return name


Head = Literal["plain", "crf", "bilstm", "bilstm-crf"]
Method = Annotated[str, AfterValidator(_known_method)]


class Labels(Settings):
    train: Path
    dev: Path
    within: list[Path] = Field(default=[], description="Test sets from the training notes' hospital.")
    cross: list[Path] = Field(default=[], description="Test sets from other hospitals.")

    def tests(self) -> dict[str, Path]:
        """By a name that is unique and fit for a folder."""
        paths, named = [*self.within, *self.cross], dict[str, Path]()
        stems = Counter(["train", "dev", *(path.stem for path in paths)])
        for path in paths:
            name = path.stem if stems[path.stem] == 1 else f"{path.resolve().parent.name}-{path.stem}"
            while name in named:
                name += "-2"
            named[name] = path
        return named


class Entry(Settings):
    """One model. What it leaves out, it takes from the top of the recipe."""

    model: str
    name: str | None = None
    # The name of the model that it is tested against.
    against: str | None = None
    heads: list[Head] | None = None
    methods: list[Method] | None = None
    seeds: int | None = Field(default=None, ge=1)
    finetune: FinetuneSettings = Field(default_factory=FinetuneSettings)


class BenchmarkSettings(Settings):
    seeds: int = Field(default=5, ge=1, description="Trainings of each model, from --seed upwards.")
    heads: list[Head] = Field(default=[], description="A head to try on each model. Repeat it for several.")
    methods: list[Method] = Field(
        default=[], description="A method to try: substitution, smoothing, or like average-50, dropout-0.25, l2-0.05."
    )
    method_heads: list[Head] = Field(default=[], description="Try the methods on these heads alone.")
    analyse: str | None = Field(default=None, description="The model to analyse. The last one when not given.")
    errors: bool = Field(default=False, description="Show the errors in context. The report then holds note text.")
    beta: float = Field(default=2, gt=0, description="How many times recall outweighs precision in F-beta.")
    coarse: str = Field(default="i2b2", description="The label map for the coarse scores.")
    title: str = Field(default="De-identification benchmark", description="Shown at the top of the report.")
    remark: str = Field(default="", description="Shown under the title.")
    workers: int | None = Field(
        default=None, ge=1, description="Cells at once: one for each GPU, or what the CPU fits."
    )
    keep_taggers: bool = Field(default=True, description="Keep every cell's tagger. An encoder's takes 0.4 GB.")

    runtime_fields = frozenset({"workers", "keep_taggers"})


class BenchmarkRecipe(BenchmarkSettings):
    format_version: Literal[1] = 1
    labels: Labels
    models: list[Entry] = Field(min_length=1)
    finetune: FinetuneSettings = Field(default_factory=FinetuneSettings)

    # These count through the rows and the notes that they give, among the inputs.
    runtime_fields = BenchmarkSettings.runtime_fields | {"labels", "finetune"}
