"""The processes of one job. Alone, every call here is a no-op."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import NoReturn, TypeVar

import torch
import torch.distributed as dist
from torch import Tensor

from pretrain.distributed.heartbeat import Heartbeat
from pretrain.modeling.memory import keep_freed_memory
from runkit import job
from runkit.errors import UserError

Value = TypeVar("Value")

_SECONDS_TO_JOIN = 600
_SECONDS_OF_SILENCE = 90
# Long enough for the leader to write a checkpoint to a slow disk. The heartbeat catches what is really stuck.
_SECONDS_PER_COLLECTIVE = 3600
_BROKEN_LINK = re.compile("gloo|nccl|connection (reset|closed)", re.IGNORECASE)


@dataclass(frozen=True)
class DistributedState:
    rank: int = 0
    world_size: int = 1

    @property
    def is_main_process(self) -> bool:
        return self.rank == 0

    @property
    def device(self) -> torch.device:
        return torch.device("cuda", torch.cuda.current_device()) if torch.cuda.is_available() else torch.device("cpu")

    def all_reduce(self, values: Tensor) -> Tensor:
        if self.world_size > 1:
            dist.all_reduce(values)
        return values

    def all_gather_object(self, value: Value) -> list[Value]:
        values = [value] * self.world_size
        if self.world_size > 1:
            dist.all_gather_object(values, value)
        return values

    def broadcast_object(self, value: Value) -> Value:
        return self.all_gather_object(value)[0]

    def barrier(self) -> None:
        self.all_gather_object(None)


@contextmanager
def init_distributed() -> Iterator[DistributedState]:
    """Join the job that `bingli launch` or torchrun started, if any."""
    keep_freed_memory()
    if "WORLD_SIZE" not in os.environ or "RANK" not in os.environ:
        yield DistributedState()
        return
    distributed = DistributedState(int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"]))
    if torch.cuda.is_available():
        _take_gpu(int(os.environ.get("LOCAL_RANK", 0)))
    store = _meet(distributed)
    backend = "nccl" if torch.cuda.is_available() else "gloo"
    timeout = timedelta(seconds=_SECONDS_PER_COLLECTIVE)
    dist.init_process_group(
        backend, store=store, rank=distributed.rank, world_size=distributed.world_size, timeout=timeout
    )
    own_connection = store.clone()  # type: ignore[attr-defined]
    heartbeat = Heartbeat(own_connection, distributed.rank, distributed.world_size, _SECONDS_OF_SILENCE, _give_up)
    try:
        yield distributed
        distributed.barrier()
    except RuntimeError as error:
        if distributed.world_size > 1 and (isinstance(error, dist.DistError) or _BROKEN_LINK.search(str(error))):
            _give_up(f"Another process of the job has died, or the link to it failed ({' '.join(str(error).split())})")
        raise
    finally:
        heartbeat.stop()
    dist.destroy_process_group()


def _take_gpu(index: int) -> None:
    if index >= torch.cuda.device_count():
        raise UserError(f"This node has {torch.cuda.device_count()} visible GPU(s), fewer than --nproc. Lower it.")
    torch.cuda.set_device(index)


def _meet(distributed: DistributedState) -> dist.Store:
    address, port = os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"])
    serves = distributed.is_main_process and os.environ.get("TORCHELASTIC_USE_AGENT_STORE") != "True"
    listener = int(os.environ[job.LISTENER]) if serves and job.LISTENER in os.environ else None
    try:
        store = dist.TCPStore(
            address,
            port,
            distributed.world_size,
            serves,
            timedelta(seconds=_SECONDS_TO_JOIN),
            master_listen_fd=listener,
        )
    except dist.DistError as error:
        raise UserError(
            f"The job's {distributed.world_size} processes did not all meet at {address}:{port} "
            f"in {_SECONDS_TO_JOIN} seconds. "
            "Check that every node runs the same --nnodes, --nproc and --rendezvous, and that the port is open."
        ) from error
    return dist.PrefixStore(f"bingli-{os.environ.get('TORCHELASTIC_RESTART_COUNT', 0)}", store)


def _give_up(cause: str) -> NoReturn:
    job.leave_at_once(
        f"error: {cause}. See each node's log. Checkpoints are whole: run the same command to continue.",
        job.LOST_CONTACT,
    )
