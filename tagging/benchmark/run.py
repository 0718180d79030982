"""The `benchmark` stage: fill the cells that are missing, then write the report from all of them."""

from pathlib import Path

from runkit.errors import MachineFault, UserError
from runkit.files import read_json
from runkit.manifest import StageKind, read_manifest
from runkit.progress import Progress, say, warn
from runkit.stage import open_stage
from tagging.benchmark.pool import Pool, worker_environments
from tagging.benchmark.report import OUTPUTS, RESULTS, write_report
from tagging.benchmark.results import gather_results
from tagging.benchmark.settings import BenchmarkRecipe
from tagging.benchmark.study import COARSE_MAP, Study

BENCHMARK = StageKind("benchmark", format_version=1, outputs=OUTPUTS)


def run_benchmark(recipe: BenchmarkRecipe, out: Path, overwrite: bool) -> Path:
    study = Study.from_recipe(recipe, out)
    inputs = study.inputs()
    if not overwrite:
        _check_only_grows(out, inputs)
    with open_stage(out, BENCHMARK, recipe, inputs, overwrite=True) as stage:
        if stage.complete and not read_json(out / RESULTS)["failures"]:
            return out
        if stage.complete:
            say("benchmark: trying the failed cells again")
            stage.prepare()
        study.cells_folder.mkdir(mode=0o700, exist_ok=True)
        failures = _fill_cells(study, study.write_notes(stage.scratch))
        if not study.analysed():
            raise MachineFault(f"Every cell failed. The first: {next(iter(failures.values()))}")
        results = gather_results(study, failures)
        write_report(study, results, stage.draft)
        stage.publish()
    if failed := results["failures"]:
        warn(f"{len(failed)} cell(s) failed, and the report says why. The same command tries them again.")
    return out


def _check_only_grows(out: Path, inputs: dict[str, str]) -> None:
    """More seeds, rows or test sets lose nothing that the report has."""
    earlier = read_manifest(out, BENCHMARK) or {"inputs": {}}
    if changed := [
        name for name, value in earlier["inputs"].items() if inputs.get(name) != value and name != COARSE_MAP
    ]:
        raise UserError(
            f"{out} was made another way. These have changed or gone: {'; '.join(changed[:5])}. "
            "Pass --overwrite to replace its report (cells that still apply are reused), or name another --out."
        )


def _fill_cells(study: Study, files: dict[str, str]) -> dict[str, str]:
    """Why each failed cell did, by the name of its folder."""
    jobs, failures = study.training_jobs(files), dict[str, str]()
    environments = worker_environments(study.recipe.workers, len(jobs))
    cached = sum(len(study.finished(row)) for row in study.rows)
    say(f"benchmark: {cached} cell(s) are done; {len(jobs)} training(s) to go, on {len(environments)} worker(s)")
    with Pool(environments) as pool, Progress("benchmark", len(jobs)) as progress:
        for job, failure in pool.run(jobs):
            if failure:
                warn(f"{job.label} failed: {failure}")
                failures |= {Path(folder).name: failure for _, folder, _ in job.arguments["cells"]}
            progress.advance(detail=f"finished {job.label}")
        for job, failure in pool.run(study.analysis_jobs(files)):
            if failure:
                failures[job.label] = failure
    return failures
