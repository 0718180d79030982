"""Settings of `audit`."""

from pathlib import Path

from pydantic import Field

from runkit.settings import Settings


class AuditSettings(Settings):
    run: Path | None = Field(
        default=None, description="For a plain model folder: the --out of `pretrain` whose patients to ask about."
    )
    tokens: Path | None = Field(default=None, description="The tokens that it was trained on, if they have moved.")
    corpus: Path | None = Field(default=None, description="The corpus with the real identifiers, if it has moved.")
    base: str | None = Field(default=None, description="The model that it started from, if that has moved.")
    deidentifier: Path | None = Field(default=None, description="Finds the names to ask for. Rules when not given.")
    patients: int = Field(default=200, ge=2, description="The most patients of each kind, seen and unseen.")
    characters: int = Field(default=600, ge=50, description="The most text of each patient.")
    allow_pickle: bool = Field(default=False, description="Accept a base model that has only pytorch_model.bin.")
