"""Settings that choose where shards are processed. None of them changes the result."""

from collections.abc import Mapping
from typing import Self

from pydantic import Field, field_validator, model_validator

from runkit.settings import Settings


class SlurmOptions(Settings):
    """The sbatch options that every command with `--slurm` accepts."""

    partition: str | None = Field(default=None, pattern=r"^[\w.,-]+$", description="Slurm partition.")
    account: str | None = Field(default=None, pattern=r"^[\w.-]+$", description="Slurm account.")
    time: str | None = Field(
        default=None, pattern=r"^(\d+-)?\d+(:\d+){0,2}$", description="Slurm time limit, such as 12:00:00."
    )
    sbatch: list[str] = Field(default=[], description="Any other sbatch option, as in --sbatch=--mem=64G.")

    @field_validator("sbatch")
    @classmethod
    def _check_sbatch_options(cls, options: list[str]) -> list[str]:
        for option in options:
            if not option.startswith("-") or not option.isprintable():
                raise ValueError("each value must be one sbatch option on one line, as in --sbatch=--mem=64G")
        return options

    def script_header(self, job_options: Mapping[str, object]) -> str:
        """Return the first lines of a job script: the shebang and one #SBATCH line for each option that has a value.

        The user's options come after `job_options`, so that they take precedence.
        """
        user_options = {"partition": self.partition, "account": self.account, "time": self.time}
        options = {"job-name": "bingli", **job_options, **user_options}
        directives = [f"--{name}={value}" for name, value in options.items() if value]
        directives += ["--requeue", *self.sbatch]
        return "\n".join(["#!/bin/bash", *(f"#SBATCH {directive}" for directive in directives)])


class ShardSettings(SlurmOptions):
    """The base class for the settings of stages that process shards in parallel."""

    workers: int | None = Field(
        default=None,
        ge=1,
        description="Number of shards to process in parallel. Default: one per core, or as many as Slurm allows.",
    )
    slurm: bool = Field(default=False, description="Run the shards as Slurm array jobs, and wait for them.")

    runtime_fields = frozenset({"workers", "slurm", "partition", "account", "time", "sbatch"})

    @model_validator(mode="after")
    def _check_slurm_options_have_effect(self) -> Self:
        if not self.slurm and (self.partition or self.account or self.time or self.sbatch):
            raise ValueError("--partition, --account, --time and --sbatch have an effect only with --slurm")
        return self
