"""Check whole pretraining runs of a small model: killed and resumed, on many processes, and in micro-batches."""

import importlib.util
import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import torch
from safetensors.torch import load_file

from bingli.diagnostics.checks.kernels import flat_gradient, require_close
from bingli.diagnostics.random_inputs import write_random_bert, write_random_tokens
from bingli.diagnostics.result import CheckSkipped, require
from launch.local import BINGLI, launch_here
from launch.settings import LaunchSettings
from pretrain.distributed.precision import resolve_precision
from pretrain.distributed.state import DistributedState
from pretrain.mlm import pretrain_mlm
from pretrain.settings import PretrainSettings
from pretrain.training.batch_size import find_micro_batch_size
from pretrain.training.build import build_trainer
from pretrain.training.checkpoints import step_folders
from pretrain.training.inputs import PretrainInputs
from pretrain.training.metrics import read_metrics
from runkit import job
from runkit.files import read_json

_MAX_LENGTH = 64
# The search for a micro-batch size may take this share of a GPU, so that it soon runs out of memory.
_GPU_SHARE = 0.2
_MAX_GPU_ROWS = 1 << 15


@dataclass(frozen=True)
class _SmallRun:
    """A pretraining run of a few seconds, which can start in this process or in others."""

    tokens: Path
    model: Path
    settings: PretrainSettings

    @classmethod
    def create(cls, folder: Path, **settings: Any) -> Self:
        model = write_random_bert(folder / "model", is_small=True)
        tokens = write_random_tokens(folder, model, num_notes=100, max_length=_MAX_LENGTH)
        defaults: dict[str, Any] = {"batch_size": 8, "max_steps": 5, "learning_rate": 1e-3, "compile": False}
        return cls(tokens, model, PretrainSettings(**defaults | settings))

    def train(self, out: Path) -> Path:
        return pretrain_mlm(self.tokens, out, self.model, self.settings)

    def arguments(self, out: Path) -> list[str]:
        values = self.settings.model_dump(exclude_unset=True)
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in values.items()]
        return ["pretrain", str(self.tokens), "--model", str(self.model), "--out", str(out), *flags]


def check_resume(folder: Path) -> str:
    run = _SmallRun.create(folder, max_steps=12, save_every=2, deterministic=True)
    out = folder / "killed"
    environment = os.environ | {job.LAUNCHER_PID: str(os.getpid())}
    with subprocess.Popen([*BINGLI, *run.arguments(out)], env=environment) as process:
        while process.poll() is None and not step_folders(out / "checkpoints"):
            time.sleep(0.002)
        process.kill()
    saved_steps = step_folders(out / "checkpoints")
    require(saved_steps, f"pretraining exited with code {process.returncode} before its first checkpoint")
    require(not (out / "model").exists(), "the run finished before it could be killed")

    resumed, unbroken = (load_file(run.train(path) / "model" / "model.safetensors") for path in (out, folder / "whole"))
    differing = [name for name in unbroken if not torch.equal(resumed[name], unbroken[name])]
    require(not differing, f"{len(differing)} weight tensors differ from those of an unbroken run")
    return f"killed after step {max(saved_steps)}, and resumed to bit-identical weights"


def check_ddp(folder: Path) -> str:
    return _compare_with_one_process(folder, deepspeed=None)


def check_zero(folder: Path) -> str:
    if importlib.util.find_spec("deepspeed") is None:
        raise CheckSkipped("DeepSpeed is not installed")
    return _compare_with_one_process(folder, deepspeed="zero3")


def _compare_with_one_process(folder: Path, deepspeed: str | None) -> str:
    """Launch a run on every GPU, or on two CPU processes, and compare its metrics with those of one process."""
    num_processes = torch.cuda.device_count() if torch.cuda.is_available() else 2
    run = _SmallRun.create(folder, batch_size=4 * num_processes, dropout=0)
    out = folder / "launched"
    result = launch_here(run.arguments(out), LaunchSettings(nproc=num_processes, deepspeed=deepspeed))
    require(result.code == 0, result.message)

    report = read_json(out / "report.json")
    launched, alone = read_metrics(out), read_metrics(run.train(folder / "alone"))
    for name in ("loss", "grad_norm"):
        # In fp16, the first steps may overflow while the loss scale settles, and then have no gradient norm.
        pairs = [(ours[name], theirs[name]) for ours, theirs in zip(launched, alone, strict=True)]
        finite_pairs = torch.tensor([pair for pair in pairs if None not in pair]).reshape(-1, 2)
        finite_pairs = finite_pairs[finite_pairs.isfinite().all(1)]
        if len(finite_pairs) or report["precision"] != "fp16":
            require_close(f"the {name} of each step", finite_pairs[:, 0], finite_pairs[:, 1], report["precision"])
    return f"{report['engine']} on {num_processes} x {report['device']} in {report['precision']} matches one process"


def check_micro_batches(folder: Path) -> str:
    run = _SmallRun.create(folder, dropout=0)
    inputs = PretrainInputs.open(run.tokens, run.model, run.settings)
    precision = resolve_precision("auto")
    gradients = []
    for micro_batch_size in (1, None):
        settings = run.settings.model_copy(update={"micro_batch_size": micro_batch_size})
        trainer = build_trainer(inputs, settings, DistributedState())
        engine = trainer.engine
        step, micro_batches = trainer.load_step(1)
        for batch in micro_batches:
            engine.accumulate(batch.to(engine.device), 1 / trainer.schedule.count_tokens(step.pieces), is_last=True)
        gradients.append(flat_gradient(engine.module))
    require_close("the gradient from micro-batches of one row", gradients[0], gradients[1], precision)
    found = f"1 and {trainer.micro_batch_size} rows give the same gradient"
    if engine.device.type == "cpu":
        return found

    torch.cuda.set_per_process_memory_fraction(_GPU_SHARE)
    num_rows = find_micro_batch_size(engine.module, trainer.collator, _MAX_GPU_ROWS, engine.device, precision)
    engine.accumulate(trainer.collator.worst_case_batch(num_rows).to(engine.device), 1.0, is_last=True)
    return f"{found}; {num_rows:,} rows were fitted into {_GPU_SHARE:.0%} of the GPU, and they train"
