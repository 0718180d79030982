"""Settings of `launch`."""

import re
from typing import Self

from pydantic import Field, field_validator, model_validator

from runkit.settings import Settings
from runkit.shards.settings import SlurmOptions

DEFAULT_PORT = 29500


class LaunchSettings(Settings):
    nproc: int | None = Field(default=None, ge=1, description="Processes on each node. One for each GPU if not given.")
    nnodes: int = Field(default=1, ge=1, description="Nodes in the job. Without --slurm, run the command on each.")
    node_rank: int | None = Field(default=None, ge=0, description="This node's number, from 0.")
    rendezvous: str | None = Field(default=None, description=f"HOST or HOST:PORT of node 0 (port {DEFAULT_PORT}).")
    deepspeed: str | None = Field(default=None, description="zero1, zero2, zero3, or a DeepSpeed JSON file.")

    @field_validator("rendezvous")
    @classmethod
    def _host_and_port(cls, address: str | None) -> str | None:
        match = re.fullmatch(r"(?:[\w.-]+|\[[\da-fA-F:]+\])(?::(\d+))?", address or "localhost")
        if not match or not 0 < int(match[1] or DEFAULT_PORT) < 1 << 16:
            raise ValueError("write it as HOST or HOST:PORT")
        return address

    @model_validator(mode="after")
    def _rank_in_range(self) -> Self:
        if (self.node_rank or 0) >= self.nnodes:
            raise ValueError(
                f"--node-rank counts from 0, so with --nnodes {self.nnodes} it is at most {self.nnodes - 1}"
            )
        return self


class SlurmSettings(SlurmOptions):
    gpus: int | None = Field(
        default=None, ge=0, description="GPUs on each node. As many as --nproc if not given, or 0 where Slurm has none."
    )
    cpus: int | None = Field(default=None, ge=1, description="Cores on each node. 4 for each GPU if not given.")
    warning_seconds: int = Field(
        default=180, ge=1, le=65535, description="How long before the time limit the job saves and requeues itself."
    )
