"""The `benchmark` stage: train the cells that are missing, then write the report from all the cells."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from pretrain.distributed.state import DistributedState
from pretrain.distributed.work_sharing import map_over_processes, run_on_main_process
from runkit.errors import MachineFault, UserError
from runkit.files import read_json
from runkit.manifest import StageKind, read_manifest
from runkit.progress import Progress, say, warn
from runkit.stage import open_stage
from tagging.benchmark.cells import TRAINING
from tagging.benchmark.experiment import COARSE_MAP, Experiment
from tagging.benchmark.jobs import analysis_jobs, training_jobs, write_datasets
from tagging.benchmark.pool import Job, WorkerPool, own_device_environment, worker_environments
from tagging.benchmark.report import OUTPUTS, RESULTS, write_report
from tagging.benchmark.results import gather_results
from tagging.benchmark.row import Row
from tagging.benchmark.settings import BenchmarkRecipe
from tagging.tagger import Tagger
from tagging.training.plan import TrainingPlan

BENCHMARK = StageKind("benchmark", format_version=1, outputs=OUTPUTS)

_MAX_CHANGES_LISTED = 5


def run_benchmark(
    recipe: BenchmarkRecipe,
    out: Path,
    overwrite: bool,
    finetuned: Sequence[tuple[TrainingPlan, Path]] = (),
    distributed: DistributedState | None = None,
) -> Path:
    """Run a recipe into `out`, reusing the cells that are already there. Failed cells are listed in the report.

    `finetuned` lists output folders of `finetune` for the same labelled notes, each with its plan. A cell with the
    same plan takes that tagger, and is not trained again.

    In a `distributed` job, every process calls this. Each trains cells on its own device, and rank 0 does the rest.
    """
    distributed = distributed or DistributedState()
    if not distributed.is_main_process:
        _share_no_jobs(distributed)
        return out
    experiment = Experiment.from_recipe(recipe, out)
    inputs = experiment.input_fingerprints()
    if not overwrite:
        _check_nothing_is_lost(out, inputs)
    # The check above replaces the stage's own, which would also refuse additions to the grid.
    with open_stage(out, BENCHMARK, recipe, inputs, overwrite=True) as stage:
        if stage.complete:
            if not read_json(out / RESULTS)["failures"]:
                _share_no_jobs(distributed)
                return out
            say("benchmark: retrying the failed cells")
            stage.prepare()
        experiment.cells_folder.mkdir(mode=0o700, exist_ok=True)
        for plan, folder in finetuned:
            _adopt_tagger(experiment, plan, folder)
        failures = _run_jobs(experiment, write_datasets(experiment, stage.scratch), distributed)
        if experiment.find_analysed_cell() is None:
            raise MachineFault(f"Every cell failed. The first failure: {next(iter(failures.values()))}")
        results = gather_results(experiment, failures)
        write_report(experiment, results, stage.draft)
        stage.publish()
    if failed := results["failures"]:
        warn(f"{len(failed)} cell(s) failed; the report gives the causes. Run the same command again to retry them.")
    return out


def _check_nothing_is_lost(out: Path, inputs: dict[str, str]) -> None:
    """Refuse to replace a report whose inputs were changed or removed. Adding seeds, rows or test sets is allowed."""
    manifest = read_manifest(out, BENCHMARK)
    earlier_inputs = manifest["inputs"] if manifest else {}
    changed = [name for name, value in earlier_inputs.items() if name != COARSE_MAP and inputs.get(name) != value]
    if changed:
        raise UserError(
            f"{out} holds a different benchmark. These were changed or removed: "
            f"{'; '.join(changed[:_MAX_CHANGES_LISTED])}. "
            "Pass --overwrite to replace its report (cells that still apply are reused), or choose another --out."
        )


def _adopt_tagger(experiment: Experiment, plan: TrainingPlan, folder: Path) -> None:
    """Copy a finished tagger into the cell that has the same model, settings and seed, unless that cell is trained."""
    row = Row(folder.name, str(folder), "", plan.settings, seeds=range(0), plan=plan)
    cell = experiment.cell(row, plan.settings.seed)
    planned_cells = [experiment.cell(row, seed) for row in experiment.rows if row.plan for seed in row.seeds]
    if cell not in planned_cells or cell.read(TRAINING):
        return
    cell.folder.mkdir(mode=0o700, exist_ok=True)
    cell.clear_results()
    tagger = Tagger.load(folder)
    tagger.save(cell.tagger_folder)
    cell.write(TRAINING, read_json(folder / "report.json") | {"parameters": tagger.model.size(), "seconds": None})


def _run_jobs(experiment: Experiment, files: dict[str, str], distributed: DistributedState) -> dict[str, str]:
    """Train the missing cells, then run the analysis.

    Return the cause of each failure, by the name of the cell's folder or by the label of the analysis job.
    """
    jobs = training_jobs(experiment, files)
    is_shared = distributed.world_size > 1
    if is_shared and experiment.recipe.workers:
        warn("'benchmark.workers' has no effect in a launched job, where each process trains one cell at a time")
    environments = (
        [own_device_environment()] if is_shared else worker_environments(experiment.recipe.workers, len(jobs))
    )
    num_workers = distributed.world_size if is_shared else len(environments)
    num_complete = sum(len(experiment.complete_cells(row)) for row in experiment.rows)
    say(f"benchmark: {num_complete} cell(s) are done; {len(jobs)} training(s) to go, on {num_workers} worker(s)")

    failures: dict[str, str] = {}
    with WorkerPool(environments) as pool:
        for job, failure in _share_jobs(distributed, jobs, pool) if is_shared else _run_here(pool, jobs):
            if failure:
                warn(f"{job.label} failed: {failure}")
                for request in job.arguments["cells"]:
                    failures[Path(request["folder"]).name] = failure
        for job, failure in pool.run(analysis_jobs(experiment, files)):
            if failure:
                failures[job.label] = failure
    return failures


def _run_here(pool: WorkerPool, jobs: list[Job]) -> Iterator[tuple[Job, str | None]]:
    with Progress("benchmark", len(jobs)) as progress:
        for job, failure in pool.run(jobs):
            yield job, failure
            progress.advance(detail=f"finished {job.label}")


def _share_jobs(distributed: DistributedState, jobs: list[Job], pool: WorkerPool) -> list[tuple[Job, str | None]]:
    """Run the main process's `jobs` on all processes. Every process calls this once, even if there are no jobs."""
    jobs = run_on_main_process(distributed, lambda: jobs)

    def run_job(index: int) -> str | None:
        say(f"benchmark: training {index + 1} of {len(jobs)}: {jobs[index].label}")
        return pool.run_one(jobs[index])

    return list(zip(jobs, map_over_processes(distributed, run_job, range(len(jobs))), strict=True))


def _share_no_jobs(distributed: DistributedState) -> None:
    """Take part in `_share_jobs` without bringing any jobs."""
    if distributed.world_size > 1:
        with WorkerPool([own_device_environment()]) as pool:
            _share_jobs(distributed, [], pool)
