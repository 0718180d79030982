"""Settings of the `launch` command."""

import re
from typing import Self

from pydantic import Field, field_validator, model_validator

from runkit.settings import Settings
from runkit.shards.settings import SlurmOptions

DEFAULT_PORT = 29500
_MAX_PORT = 65535
# A host name, an IPv4 address or an IPv6 address in brackets, and then an optional port.
_ADDRESS = re.compile(r"(?:[\w.-]+|\[[\da-fA-F:]+\])(?::(?P<port>\d+))?")


class LaunchSettings(Settings):
    """How many processes and nodes a job has, and how they connect."""

    nproc: int | None = Field(default=None, ge=1, description="Number of processes per node. Default: one per GPU.")
    nnodes: int = Field(default=1, ge=1, description="Number of nodes. Without --slurm, run the command on every node.")
    node_rank: int | None = Field(default=None, ge=0, description="Rank of this node, counted from 0.")
    rendezvous: str | None = Field(
        default=None, description=f"Address of node 0, as HOST or HOST:PORT. The default port is {DEFAULT_PORT}."
    )
    deepspeed: str | None = Field(
        default=None, description="Train with DeepSpeed: zero1, zero2, zero3, or a DeepSpeed JSON file."
    )

    @field_validator("rendezvous")
    @classmethod
    def _check_address(cls, address: str | None) -> str | None:
        if not address:
            return address
        match = _ADDRESS.fullmatch(address)
        if not match or not 1 <= int(match["port"] or DEFAULT_PORT) <= _MAX_PORT:
            raise ValueError("write it as HOST or HOST:PORT")
        return address

    @model_validator(mode="after")
    def _check_node_rank(self) -> Self:
        if self.node_rank is not None and self.node_rank >= self.nnodes:
            raise ValueError(
                f"--node-rank counts from 0, so with --nnodes {self.nnodes} it is at most {self.nnodes - 1}"
            )
        return self


class SlurmSettings(SlurmOptions):
    """The resources that `launch --slurm` requests."""

    gpus: int | None = Field(
        default=None, ge=0, description="Number of GPUs per node. Default: --nproc, or 0 if Slurm has no GPUs."
    )
    cpus: int | None = Field(default=None, ge=1, description="Number of CPU cores per node. Default: 4 per GPU.")
    warning_seconds: int = Field(
        default=180, ge=1, le=65535, description="Save and requeue the job this many seconds before its time limit."
    )
