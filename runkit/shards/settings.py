"""Where sharded work runs. None of it changes the result."""

from collections.abc import Mapping
from typing import Self

from pydantic import Field, field_validator, model_validator

from runkit.settings import Settings


class SlurmOptions(Settings):
    partition: str | None = Field(default=None, pattern=r"^[\w.,-]+$", description="Slurm partition.")
    account: str | None = Field(default=None, pattern=r"^[\w.-]+$", description="Slurm account.")
    time: str | None = Field(
        default=None, pattern=r"^(\d+-)?\d+(:\d+){0,2}$", description="Slurm time limit, such as 12:00:00."
    )
    sbatch: list[str] = Field(default=[], description="Any other sbatch option, as in --sbatch=--mem=64G.")

    @field_validator("sbatch")
    @classmethod
    def _one_option_each(cls, options: list[str]) -> list[str]:
        if any(not option.startswith("-") or not option.isprintable() for option in options):
            raise ValueError("each is one sbatch option on one line, as in --sbatch=--mem=64G")
        return options

    def script_header(self, own: Mapping[str, object]) -> str:
        """The user's options come last, so that they win."""
        options = {"job-name": "bingli", **own, "partition": self.partition, "account": self.account, "time": self.time}
        directives = [*(f"--{name}={value}" for name, value in options.items() if value), "--requeue", *self.sbatch]
        return "\n".join(["#!/bin/bash", *(f"#SBATCH {directive}" for directive in directives)])


class ShardSettings(SlurmOptions):
    workers: int | None = Field(
        default=None, ge=1, description="Shards to work on at once. All cores, or all that Slurm gives, if not given."
    )
    slurm: bool = Field(default=False, description="Run the shards as Slurm array jobs, and wait for them.")

    runtime_fields = frozenset({"workers", "slurm", "partition", "account", "time", "sbatch"})

    @model_validator(mode="after")
    def _slurm_options_need_slurm(self) -> Self:
        if not self.slurm and (self.partition or self.account or self.time or self.sbatch):
            raise ValueError("--partition, --account, --time and --sbatch have an effect only with --slurm")
        return self
