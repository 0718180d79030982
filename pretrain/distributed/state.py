"""Join a distributed job, and communicate with its other processes."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from datetime import timedelta
from itertools import count
from typing import NoReturn, TypeVar

import torch
import torch.distributed as dist
from torch import Tensor

from pretrain.distributed.heartbeat import Heartbeat
from pretrain.modeling.memory import keep_freed_memory
from runkit import job
from runkit.errors import UserError

Value = TypeVar("Value")

# Timeouts are in seconds.
_RENDEZVOUS_TIMEOUT = 600
_HEARTBEAT_TIMEOUT = 90
# Long enough for the main process to write a checkpoint to a slow disk. The heartbeat detects a real hang.
_COLLECTIVE_TIMEOUT = 3600
_CONNECTION_ERROR = re.compile("gloo|nccl|connection (reset|closed)", re.IGNORECASE)


@dataclass(frozen=True)
class DistributedState:
    """This process's place in the job, with the collective calls. They also work in a job of one process."""

    rank: int = 0
    world_size: int = 1
    # The job's key-value store. A process that no launcher started has none.
    store: dist.Store | None = None
    _key_numbers: Iterator[int] = field(default_factory=count, repr=False, compare=False)

    @property
    def is_main_process(self) -> bool:
        return self.rank == 0

    @property
    def device(self) -> torch.device:
        return torch.device("cuda", torch.cuda.current_device()) if torch.cuda.is_available() else torch.device("cpu")

    def all_reduce(self, values: Tensor) -> Tensor:
        """Sum `values` over all processes, in place."""
        if self.world_size > 1:
            dist.all_reduce(values)
        return values

    def all_gather_object(self, value: Value) -> list[Value]:
        """Return every process's `value`, in rank order."""
        values = [value] * self.world_size
        if self.world_size > 1:
            dist.all_gather_object(values, value)
        return values

    def broadcast_object(self, value: Value) -> Value:
        """Return the main process's `value`."""
        return self.all_gather_object(value)[0]

    def barrier(self) -> None:
        self.all_gather_object(None)

    def new_key(self) -> str:
        """Return an unused key of the store. Processes that make the same calls get the same keys."""
        return f"shared/{next(self._key_numbers)}"


# The job that this process has joined, while it is inside `init_distributed`.
_current_job: ContextVar[DistributedState | None] = ContextVar("current_job", default=None)


@contextmanager
def init_distributed(needs_process_group: bool = False) -> Iterator[DistributedState]:
    """Join the job that `bingli launch`, torchrun or accelerate started, if any. Calls may be nested.

    With `needs_process_group`, a process that no launcher started forms a group by itself, as DeepSpeed requires.
    """
    keep_freed_memory()
    if current_job := _current_job.get():
        yield current_job
    elif job.is_worker():
        with _join_job() as distributed:
            token = _current_job.set(distributed)
            try:
                yield distributed
            finally:
                _current_job.reset(token)
    else:
        with _group_of_one() if needs_process_group else nullcontext():
            yield DistributedState()


@contextmanager
def _group_of_one() -> Iterator[None]:
    variables = {"RANK": "0", "LOCAL_RANK": "0", "WORLD_SIZE": "1"} | job.loopback_variables()
    with job.use_environment(dict(os.environ) | variables):
        _init_process_group(DistributedState(store=dist.HashStore()))
        try:
            yield
        finally:
            dist.destroy_process_group()


def _init_process_group(distributed: DistributedState) -> None:
    dist.init_process_group(
        "nccl" if torch.cuda.is_available() else "gloo",
        store=distributed.store,
        rank=distributed.rank,
        world_size=distributed.world_size,
        timeout=timedelta(seconds=_COLLECTIVE_TIMEOUT),
    )


@contextmanager
def _join_job() -> Iterator[DistributedState]:
    distributed = DistributedState(int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"]))
    if torch.cuda.is_available():
        _select_gpu(int(os.environ.get("LOCAL_RANK", 0)))
    store = _rendezvous(distributed)
    distributed = replace(distributed, store=store)
    _init_process_group(distributed)
    heartbeat_store = store.clone()  # type: ignore[attr-defined]
    heartbeat = Heartbeat(heartbeat_store, distributed.rank, distributed.world_size, _HEARTBEAT_TIMEOUT, _abort)
    try:
        yield distributed
        distributed.barrier()
    except RuntimeError as error:
        message = " ".join(str(error).split())
        lost_connection = isinstance(error, dist.DistError) or _CONNECTION_ERROR.search(message)
        if distributed.world_size > 1 and lost_connection:
            _abort(f"Another process of the job has died, or the connection to it failed ({message})")
        raise
    finally:
        heartbeat.stop()
    dist.destroy_process_group()


def _select_gpu(index: int) -> None:
    if index >= torch.cuda.device_count():
        raise UserError(f"This node has {torch.cuda.device_count()} visible GPU(s), fewer than --nproc. Lower it.")
    torch.cuda.set_device(index)


def _rendezvous(distributed: DistributedState) -> dist.Store:
    """Connect to the job's key-value store, and wait until all processes have connected."""
    address, port = os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"])
    # Under torchrun, its agent hosts the store.
    hosts_store = distributed.is_main_process and os.environ.get("TORCHELASTIC_USE_AGENT_STORE") != "True"
    # `bingli launch` passes a socket that is already bound to the right address.
    listener = int(os.environ[job.LISTENER]) if hosts_store and job.LISTENER in os.environ else None
    try:
        store = dist.TCPStore(
            address,
            port,
            distributed.world_size,
            hosts_store,
            timedelta(seconds=_RENDEZVOUS_TIMEOUT),
            master_listen_fd=listener,
        )
    except dist.DistError as error:
        raise UserError(
            f"The job's {distributed.world_size} processes did not all connect to {address}:{port} "
            f"in {_RENDEZVOUS_TIMEOUT} seconds. "
            "Check that every node runs the same --nnodes, --nproc and --rendezvous, and that the port is open."
        ) from error
    return dist.PrefixStore(f"bingli-{os.environ.get('TORCHELASTIC_RESTART_COUNT', 0)}", store)


def _abort(cause: str) -> NoReturn:
    """Exit without cleanup, which could wait forever for the lost process."""
    job.exit_immediately(
        f"error: {cause}. See each node's log. The checkpoints are intact: run the same command to continue.",
        job.LOST_CONTACT,
    )
