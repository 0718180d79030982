"""The commands for labelled notes and the taggers that learn from them."""

from json import dumps
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import bingli
from bingli.cli.flags import AS_FLAGS, Dev, Json, Labelled, Notes, Out, Overwrite, TaggerModel, Train
from bingli.cli.tables import format_scores
from corpus.settings import AnnotationFormat, ConvertSettings, SplitSettings
from tagging.benchmark.settings import BenchmarkSettings
from tagging.settings import FinetuneSettings, LabelCheckSettings, PredictSettings, ScoreSettings, SearchSettings
from tokenization.settings import DEFAULT_MODEL


def convert(
    inputs: Labelled,
    /,
    *,
    to: Annotated[AnnotationFormat, Parameter(help="Format to write.")] = "jsonl",
    out: Annotated[Path, Parameter(help="File to write, or a new folder for brat, i2b2 and datasets.")],
    settings: Annotated[ConvertSettings | None, AS_FLAGS] = None,
    overwrite: Annotated[bool, Parameter(negative=(), help="Replace the file if it exists.")] = False,
) -> None:
    """Convert labelled notes to another format, or map their entity types."""
    _print_path(bingli.convert(inputs, out, to, settings, overwrite=overwrite))


def split(
    inputs: Labelled,
    /,
    *,
    out: Out,
    settings: Annotated[SplitSettings | None, AS_FLAGS] = None,
    overwrite: Overwrite = False,
) -> None:
    """Split labelled notes by patient into train, dev and test sets."""
    from corpus.annotations.splitting import split as split_notes

    print(split_notes(inputs, out, settings, overwrite=overwrite))


def finetune(
    *,
    train: Train,
    dev: Dev,
    out: Out,
    model: TaggerModel = DEFAULT_MODEL,
    settings: Annotated[FinetuneSettings | None, AS_FLAGS] = None,
    overwrite: Overwrite = False,
) -> None:
    """Train a PHI tagger, from a checkpoint or from scratch."""
    print(bingli.finetune(train, dev, out, model, settings, overwrite=overwrite))


def search(
    *,
    train: Train,
    dev: Dev,
    out: Out,
    model: TaggerModel = DEFAULT_MODEL,
    settings: Annotated[SearchSettings | None, AS_FLAGS] = None,
    overwrite: Overwrite = False,
) -> None:
    """Search the hyperparameters of `finetune`, and keep the best tagger on the dev set."""
    from tagging.search import search as run_search

    print(run_search(train, dev, out, model, settings, overwrite=overwrite))


def check_labels(
    inputs: Labelled,
    /,
    *,
    out: Out,
    model: TaggerModel = "bilstm",
    settings: Annotated[LabelCheckSettings | None, AS_FLAGS] = None,
    overwrite: Overwrite = False,
) -> None:
    """Find likely label errors by cross-validation."""
    from tagging.analysis.label_check import check_labels as find_label_errors

    print(find_label_errors(inputs, out, model, settings, overwrite=overwrite) / "suspects.html")


def predict(
    tagger: Annotated[Path, Parameter(help="The output folder of `finetune`, `fit` or `export`.")],
    inputs: Notes,
    /,
    *,
    out: Annotated[Path, Parameter(help="Annotated JSON Lines file to write.")],
    settings: Annotated[PredictSettings | None, AS_FLAGS] = None,
) -> None:
    """Find the PHI in notes with a tagger or a de-identifier."""
    _print_path(bingli.predict(tagger, inputs, out, settings))


def score(
    gold: Annotated[Path, Parameter(help="Labelled notes with the gold spans.")],
    predicted: Annotated[Path, Parameter(help="The output of `predict` for the same notes.")],
    /,
    *,
    against: Annotated[Path | None, Parameter(help="Baseline predictions, for a significance test.")] = None,
    settings: Annotated[ScoreSettings | None, AS_FLAGS] = None,
    json: Json = False,
) -> None:
    """Score predicted spans against gold labels."""
    scores = bingli.score(gold, predicted, settings, against=against)
    print(dumps(scores, ensure_ascii=False, indent=2) if json else format_scores(scores))


def benchmark(
    recipe: Annotated[
        str | None, Parameter(help="A YAML file, or a shipped recipe: hwamei, i2b2 or code-mixed. Flags override it.")
    ] = None,
    /,
    *,
    out: Out,
    data: Annotated[Path | None, Parameter(help="The folder that the recipe's paths are relative to.")] = None,
    train: Annotated[Path | None, Parameter(help="Labelled notes to train on.")] = None,
    dev: Annotated[Path | None, Parameter(help="Labelled notes for choosing the best epoch.")] = None,
    test: Annotated[list[Path] | None, Parameter(help="A test set from the same hospital. Can be repeated.")] = None,
    cross: Annotated[list[Path] | None, Parameter(help="A test set from another hospital. Can be repeated.")] = None,
    model: Annotated[list[str] | None, Parameter(help="A model, as in `finetune`. Can be repeated.")] = None,
    deidentifier: Annotated[
        Path | None,
        Parameter(help="The output folder of `fit`. Runs its ablation on the test sets, instead of a grid."),
    ] = None,
    settings: Annotated[BenchmarkSettings | None, Parameter(name="*", group="Grid and report")] = None,
    finetune: Annotated[FinetuneSettings | None, Parameter(name="*", group="Training")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Compare models on de-identification, within and across hospitals, over several seeds."""
    folder = bingli.benchmark(
        out,
        recipe,
        data=data,
        train=train,
        dev=dev,
        within=test or (),
        cross=cross or (),
        models=model or (),
        deidentifier=deidentifier,
        settings=settings,
        finetune=finetune,
        overwrite=overwrite,
    )
    print(folder / "report.html")


def _print_path(written: Path) -> None:
    """Print the output's path, unless the output itself went to a device such as /dev/stdout."""
    if not written.is_relative_to("/dev"):
        print(written)
