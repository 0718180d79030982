"""The commands for de-identifying notes and sharing models."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import bingli
from bingli.cli.flags import AS_FLAGS, Notes, Out, Overwrite
from bingli.sharing.settings import AuditSettings
from redaction.settings import DistillSettings, FitSettings, RedactSettings, ServeSettings, SurveySettings

Deidentifier = Annotated[
    Path | None,
    Parameter(
        help="The output of `fit`, `distill` or `finetune`. Without one, only rules are used, which miss many names."
    ),
]


def fit(
    *,
    train: Annotated[Path | None, Parameter(help="Labelled notes. By default, synthetic notes are used.")] = None,
    dev: Annotated[Path | None, Parameter(help="Other labelled notes, for learning to combine the detectors.")] = None,
    out: Out,
    settings: Annotated[FitSettings | None, AS_FLAGS] = None,
    overwrite: Overwrite = False,
) -> None:
    """Train a de-identifier: several PHI detectors, and a model that combines them."""
    print(bingli.fit(out, train, dev, settings, overwrite=overwrite))


def distill(
    deidentifier: Annotated[Path, Parameter(help="The teacher: the output folder of `fit`.")],
    /,
    *,
    out: Out,
    settings: Annotated[DistillSettings | None, AS_FLAGS] = None,
    overwrite: Overwrite = False,
) -> None:
    """Train a small, fast de-identifier that imitates a large one."""
    print(bingli.distill(deidentifier, out, settings, overwrite=overwrite))


def survey(
    deidentifier: Annotated[Path, Parameter(help="The output folder of `fit`.")],
    inputs: Notes,
    /,
    *,
    out: Out,
    settings: Annotated[SurveySettings | None, AS_FLAGS] = None,
    overwrite: Overwrite = False,
) -> None:
    """Compare new notes with a de-identifier's training notes, and select the best ones to label."""
    from redaction.analysis.survey import survey as run_survey

    print(run_survey(deidentifier, inputs, out, settings, overwrite=overwrite) / "report.html")


def redact(
    inputs: Notes,
    /,
    *,
    out: Annotated[Path, Parameter(help="Output file if the input is one file, otherwise an output folder.")],
    deidentifier: Deidentifier = None,
    settings: Annotated[RedactSettings | None, AS_FLAGS] = None,
    overwrite: Annotated[
        bool, Parameter(negative=(), help="Replace earlier output. An input is never replaced.")
    ] = False,
) -> None:
    """De-identify notes by masking or replacing their PHI, and write an audit log."""
    print(bingli.redact(inputs, out, deidentifier, settings, overwrite=overwrite))


def serve(deidentifier: Deidentifier = None, /, *, settings: Annotated[ServeSettings | None, AS_FLAGS] = None) -> None:
    """Start an HTTP service that de-identifies text and FHIR resources."""
    from redaction.service.server import serve as run_server

    run_server(deidentifier, settings or ServeSettings())


def audit(
    checkpoint: Annotated[Path, Parameter(help="The output folder of `pretrain`, `train-embedder` or `run`.")],
    /,
    *,
    out: Annotated[Path | None, Parameter(help="Output folder. By default CHECKPOINT/audit.")] = None,
    settings: Annotated[AuditSettings | None, AS_FLAGS] = None,
) -> None:
    """Measure what a checkpoint has memorised about its training patients."""
    print(bingli.audit(checkpoint, out, settings) / "audit.html")


def export(
    checkpoint: Annotated[
        Path, Parameter(help="The output folder of `pretrain`, `run`, `train-embedder`, `finetune` or `fit`.")
    ],
    /,
    *,
    out: Out,
    onnx: Annotated[
        bool, Parameter(negative=(), help="Write a tagger or an embedder as ONNX with int8 weights.")
    ] = False,
    overwrite: Overwrite = False,
) -> None:
    """Package a model for sharing, with its tokenizer, model card and checksums."""
    print(bingli.export(checkpoint, out, onnx=onnx, overwrite=overwrite))
