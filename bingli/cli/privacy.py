"""The commands that let notes and models leave the hospital."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import bingli
from bingli.cli.flags import SPREAD, Notes, Out, Overwrite
from bingli.sharing.settings import AuditSettings
from redaction.settings import FitSettings, RedactSettings, ServeSettings, SurveySettings

Deidentifier = Annotated[
    Path | None, Parameter(help="The --out of `fit`, or a tagger. Without one, rules alone miss many names.")
]


def fit(
    *,
    train: Annotated[Path | None, Parameter(help="Labelled notes. Without any, it learns from made-up ones.")] = None,
    dev: Annotated[Path | None, Parameter(help="Other labelled notes, for the fusion to learn from.")] = None,
    out: Out,
    settings: Annotated[FitSettings | None, SPREAD] = None,
    overwrite: Overwrite = False,
) -> None:
    """Train a de-identifier: detectors, and the fusion of their votes."""
    print(bingli.fit(out, train, dev, settings, overwrite=overwrite))


def survey(
    deidentifier: Annotated[Path, Parameter(help="The --out of `fit`.")],
    inputs: Notes,
    /,
    *,
    out: Out,
    settings: Annotated[SurveySettings | None, SPREAD] = None,
    overwrite: Overwrite = False,
) -> None:
    """Say how far new notes lie from a de-identifier's own, and pick those most worth labelling."""
    from redaction.analysis.survey import survey as look

    print(look(deidentifier, inputs, out, settings, overwrite=overwrite) / "report.html")


def redact(
    inputs: Notes,
    /,
    *,
    out: Annotated[Path, Parameter(help="A file for one file, else a folder.")],
    deidentifier: Deidentifier = None,
    settings: Annotated[RedactSettings | None, SPREAD] = None,
    overwrite: Annotated[bool, Parameter(negative=(), help="Replace earlier output. Never an input.")] = False,
) -> None:
    """Write notes again with their PHI masked or replaced, and an audit log."""
    print(bingli.redact(inputs, out, deidentifier, settings, overwrite=overwrite))


def serve(deidentifier: Deidentifier = None, /, *, settings: Annotated[ServeSettings | None, SPREAD] = None) -> None:
    """De-identify plain text and FHIR resources over HTTP."""
    from redaction.service.server import serve as listen

    listen(deidentifier, settings or ServeSettings())


def audit(
    checkpoint: Annotated[Path, Parameter(help="The --out of `pretrain` or of `run`.")],
    /,
    *,
    out: Annotated[Path | None, Parameter(help="Folder to write. CHECKPOINT/audit when not given.")] = None,
    settings: Annotated[AuditSettings | None, SPREAD] = None,
) -> None:
    """Measure what a checkpoint has memorised of its patients."""
    print(bingli.audit(checkpoint, out, settings) / "audit.html")


def export(
    checkpoint: Annotated[Path, Parameter(help="The --out of `pretrain`, `run`, `finetune` or `fit`.")],
    /,
    *,
    out: Out,
    onnx: Annotated[bool, Parameter(negative=(), help="Write a tagger's encoder as ONNX with int8 weights.")] = False,
    overwrite: Overwrite = False,
) -> None:
    """Write a folder to hand over: weights, tokenizer, card and checksums."""
    print(bingli.export(checkpoint, out, onnx=onnx, overwrite=overwrite))
