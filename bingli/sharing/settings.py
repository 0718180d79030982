"""Settings of `audit`."""

from pathlib import Path

from pydantic import Field

from runkit.settings import Paths, Settings


class AuditSettings(Settings):
    """The settings of `audit`. Each field is a flag of the command.

    Raises:
        ValueError: If a field is unknown or its value is invalid.

    Example:
        >>> settings = bingli.AuditSettings(patients=500, deidentifier="deid")
    """

    run: Path | None = Field(
        default=None,
        description="The --out of `pretrain` whose patients the audit uses. Needed to audit a plain model folder.",
    )
    tokens: Path | None = Field(
        default=None, description="The tokens that the model was trained on, if they have moved."
    )
    corpus: Path | None = Field(default=None, description="The corpus with the real identifiers, if it has moved.")
    base: str | None = Field(default=None, description="The original base model, if it has moved.")
    ancestor: Paths = Field(
        default=[],
        description="The folder of an earlier run in the model's lineage, or its corpus, if it has moved. "
        "Can be repeated.",
    )
    deidentifier: Path | None = Field(
        default=None,
        description="The de-identifier that finds the names and numbers to test. By default, the rules find them.",
    )
    patients: int = Field(
        default=200,
        ge=2,
        description="The maximum number of training patients to test in each corpus, and of held-out ones.",
    )
    characters: int = Field(default=600, ge=50, description="The maximum number of characters to test per patient.")
    allow_pickle: bool = Field(default=False, description="Accept a base model that has only pytorch_model.bin.")
