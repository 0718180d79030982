"""The commands for labelled notes and the taggers that learn from them."""

from json import dumps
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import bingli
from bingli.cli.flags import SPREAD, Dev, Json, Labelled, Notes, Out, Overwrite, TaggerModel, Train
from corpus.settings import AnnotationFormat, ConvertSettings, SplitSettings
from tagging.benchmark.settings import BenchmarkSettings
from tagging.settings import FinetuneSettings, LabelCheckSettings, PredictSettings, ScoreSettings, SearchSettings
from tokenization.settings import DEFAULT_MODEL


def convert(
    inputs: Labelled,
    /,
    *,
    to: Annotated[AnnotationFormat, Parameter(help="Format to write.")] = "jsonl",
    out: Annotated[Path, Parameter(help="File to write, or a new folder for brat and i2b2.")],
    settings: Annotated[ConvertSettings | None, SPREAD] = None,
    overwrite: Annotated[bool, Parameter(negative=(), help="Replace the file if it exists.")] = False,
) -> None:
    """Write labelled notes in another format, or with other types."""
    _print_path(bingli.convert(inputs, out, to, settings, overwrite=overwrite))


def split(
    inputs: Labelled,
    /,
    *,
    out: Out,
    settings: Annotated[SplitSettings | None, SPREAD] = None,
    overwrite: Overwrite = False,
) -> None:
    """Divide labelled notes by patient into train, dev and test sets."""
    from corpus.annotations.splitting import split as split_notes

    print(split_notes(inputs, out, settings, overwrite=overwrite))


def finetune(
    *,
    train: Train,
    dev: Dev,
    out: Out,
    model: TaggerModel = DEFAULT_MODEL,
    settings: Annotated[FinetuneSettings | None, SPREAD] = None,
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
    settings: Annotated[SearchSettings | None, SPREAD] = None,
    overwrite: Overwrite = False,
) -> None:
    """Try random settings of `finetune`, and keep the tagger that is best on dev."""
    from tagging.search import search as search_settings

    print(search_settings(train, dev, out, model, settings, overwrite=overwrite))


def check_labels(
    inputs: Labelled,
    /,
    *,
    out: Out,
    model: TaggerModel = "bilstm",
    settings: Annotated[LabelCheckSettings | None, SPREAD] = None,
    overwrite: Overwrite = False,
) -> None:
    """List likely label errors, by cross-validation."""
    from tagging.analysis.label_check import check_labels as check

    print(check(inputs, out, model, settings, overwrite=overwrite) / "suspects.html")


def predict(
    tagger: Annotated[Path, Parameter(help="The --out of `finetune`, `fit` or `export`.")],
    inputs: Notes,
    /,
    *,
    out: Annotated[Path, Parameter(help="Annotated JSON Lines file to write.")],
    settings: Annotated[PredictSettings | None, SPREAD] = None,
) -> None:
    """Find the PHI in notes with a tagger or a de-identifier."""
    _print_path(bingli.predict(tagger, inputs, out, settings))


def score(
    gold: Annotated[Path, Parameter(help="Labelled notes with the true spans.")],
    predicted: Annotated[Path, Parameter(help="The same notes, from `predict`.")],
    /,
    *,
    against: Annotated[Path | None, Parameter(help="Other predictions, to test whether these are better.")] = None,
    settings: Annotated[ScoreSettings | None, SPREAD] = None,
    json: Json = False,
) -> None:
    """Score predicted spans against the true ones."""
    scores = bingli.score(gold, predicted, settings, against=against)
    print(dumps(scores, ensure_ascii=False, indent=2) if json else _score_table(scores))


def benchmark(
    recipe: Annotated[
        str | None, Parameter(help="A YAML file, or the shipped recipe hwamei. Flags win over it.")
    ] = None,
    /,
    *,
    out: Out,
    data: Annotated[Path | None, Parameter(help="The folder that the recipe's paths count from.")] = None,
    train: Annotated[Path | None, Parameter(help="Labelled notes to learn from.")] = None,
    dev: Annotated[Path | None, Parameter(help="Labelled notes that choose the best epoch.")] = None,
    test: Annotated[
        list[Path] | None, Parameter(help="A test set from the same hospital. Repeat it for several.")
    ] = None,
    cross: Annotated[list[Path] | None, Parameter(help="A test set from another hospital.")] = None,
    model: Annotated[list[str] | None, Parameter(help="A model, as in `finetune`. Repeat it for each.")] = None,
    deidentifier: Annotated[
        Path | None, Parameter(help="The --out of `fit`. Runs its ablation on the test sets, instead of a grid.")
    ] = None,
    settings: Annotated[BenchmarkSettings | None, Parameter(name="*", group="Grid and report")] = None,
    finetune: Annotated[FinetuneSettings | None, Parameter(name="*", group="Training")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Compare models, heads and methods over seeds and test hospitals."""
    given: dict[str, Any] = {
        "train": train,
        "dev": dev,
        "within": test or (),
        "cross": cross or (),
        "models": model or (),
        "deidentifier": deidentifier,
    }
    folder = bingli.benchmark(
        out, recipe, data=data, settings=settings, finetune=finetune, overwrite=overwrite, **given
    )
    print(folder / "report.html")


def _print_path(written: Path) -> None:
    if not written.is_relative_to("/dev"):
        print(written)


def _score_table(scores: dict[str, Any]) -> str:
    def between(interval: list[float] | None) -> str:
        return f" (95% interval {100 * interval[0]:.1f} to {100 * interval[1]:.1f})" if interval else ""

    rows = [*scores["by_type"].items(), ("overall", scores)]
    width = max(len(name) for name, _ in rows)
    lines = [f"{'':{width}}  precision     recall         F1    covered      spans"]
    for name, row in rows:
        shares = "".join(f"{100 * row[key]:11.1f}" for key in ("precision", "recall", "f1", "char_recall"))
        lines.append(f"{name:{width}}{shares}{row['gold']:11}")
    lines += [
        f"\nF1 {100 * scores['f1']:.1f}{between(scores['intervals']['f1'])}, macro {100 * scores['macro']['f1']:.1f}, "
        f"type-blind {100 * scores['type_blind']['f1']:.1f}. "
        f"No leak in {scores['leak_free_notes']:.1%} of the notes with PHI."
    ]
    if test := scores.get("comparison"):
        lines.append(
            f"Against the other predictions: {100 * test['difference']:+.1f} F1{between(test['interval'])}, "
            f"bootstrap p {test['p_bootstrap']:.3f}, McNemar p {test['p_mcnemar']:.3f}: {test['verdict']}."
        )
    return "\n".join(lines)
