"""The `corpus` stage: read, clean and deduplicate notes, remove dev and test data, and count every dropped record."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from corpus.annotations.inputs import Notes, open_notes
from corpus.readers import InputFile, open_inputs
from corpus.readers.database import save_query
from corpus.report import gather_report, write_report
from corpus.settings import CorpusSettings, ReadSettings
from corpus.steps import exclude
from corpus.steps.clean import clean_shard
from corpus.steps.decide import finalize_verdicts, find_duplicates
from corpus.steps.read import QUERY_FILE, collect_shards, plan_reading, read_file_group, save_file_groups
from corpus.steps.workspace import Workspace
from corpus.steps.write import write_shard
from corpus.store import CORPUS
from runkit.errors import UserError
from runkit.files import AnyPath, as_paths, fingerprint
from runkit.progress import say
from runkit.shards.runner import ShardRunner
from runkit.stage import Stage, lock_folder, open_locked_stage


def build_corpus(
    inputs: Sequence[AnyPath], out: AnyPath, settings: CorpusSettings | None = None, *, overwrite: bool = False
) -> Path:
    """Clean and deduplicate notes into a corpus folder.

    Calling it again continues an interrupted run, and does nothing if the corpus is complete.

    Args:
        inputs: Files, folders, globs or archives of notes. It can be empty if `settings.query` is set.
        out: The corpus folder. It receives `documents/`, `dropped/`, `report.json` and `report.html`.
        settings: The flags of `bingli corpus`.
        overwrite: Replace a corpus in `out` that was built from other inputs or settings.

    Returns:
        The path of `out`.

    Raises:
        UserError: An input is missing, too many records cannot be read, no note is left after cleaning,
            or `out` holds a different result and `overwrite` is false.

    Example:
        >>> corpus = bingli.build_corpus(["notes"], "corpus", bingli.CorpusSettings(min_chars=10))
    """
    settings = settings or CorpusSettings()
    out = Path(out)
    files, benchmark = check_inputs(inputs, settings)
    if any(path.resolve() == out.resolve() for path in as_paths(inputs)):
        raise UserError(f"{out} is an input, so the next run would read its reports as notes. Choose another --out.")

    with lock_folder(out):
        try:
            if settings.query:
                save_query(settings, out / QUERY_FILE)
                files += open_inputs([out / QUERY_FILE], settings)
            with open_locked_stage(out, CORPUS, settings, _fingerprint_inputs(files, benchmark), overwrite) as stage:
                if not stage.complete:
                    _build_and_publish(stage, files, benchmark, settings)
        finally:
            (out / QUERY_FILE).unlink(missing_ok=True)
    return out


def check_inputs(inputs: Sequence[AnyPath], settings: CorpusSettings) -> tuple[list[InputFile], Notes | None]:
    """Open the inputs, so that a mistake is reported before any work starts.

    Returns the files of notes, and the dev and test notes of `--exclude` (None without that flag).
    """
    read_settings = ReadSettings(**{name: getattr(settings, name) for name in ReadSettings.model_fields})
    is_query_only = settings.query and not inputs
    files = [] if is_query_only else open_inputs(inputs, read_settings)
    if not settings.exclude:
        return files, None
    return files, open_notes(settings.exclude, read_settings, expects_named_fields=False)


def _fingerprint_inputs(files: list[InputFile], benchmark: Notes | None) -> dict[str, str]:
    paths = dict.fromkeys(file.source.path for file in files)  # The members of an archive share one path.
    return {"notes": fingerprint(paths), "excluded sets": fingerprint(benchmark.paths if benchmark else ())}


def _build_and_publish(stage: Stage, files: list[InputFile], benchmark: Notes | None, settings: CorpusSettings) -> None:
    # The workspace is pickled for Slurm tasks, and the database URL can hold a password.
    workspace = Workspace(stage.scratch.resolve(), settings.model_copy(update={"database": None}))
    report = _run_steps(workspace, files, benchmark)
    if not report["kept"]:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in report["dropped"].items())
        raise UserError(
            f"Every note was dropped: {reasons}. "
            "Check --text-field, lower --min-chars, or turn off a rule with --without."
        )

    stage.add_to_draft("documents", "dropped")
    write_report(report, stage.draft)
    stage.publish()
    summary = f"corpus: kept {report['kept']:,} of {report['read']:,} notes"
    if benchmark:
        summary += f"; {report['excluded']:,} overlapped the excluded sets"
    say(summary)


def _run_steps(workspace: Workspace, files: list[InputFile], benchmark: Notes | None) -> dict[str, Any]:
    """Run the steps in order and return the report. Shards that an earlier run finished are skipped."""
    runner = ShardRunner(workspace.folder / "steps", workspace.settings)

    def run_on_every_shard(name: str, step: Callable[[Workspace, int], None]) -> None:
        runner.run(name, partial(step, workspace), len(workspace.shards))

    def run_once(name: str, step: Callable[[Workspace, int], None]) -> None:
        runner.run(name, partial(step, workspace), 1)

    if benchmark:
        exclude.save_benchmark(workspace, benchmark)

    file_groups, shard_characters = plan_reading(files)
    save_file_groups(workspace, file_groups)
    is_only_task = len(file_groups) == 1
    runner.run("read", partial(read_file_group, workspace, shard_characters, is_only_task), len(file_groups))
    shards, num_read = collect_shards(workspace, len(file_groups))
    workspace = replace(workspace, shards=shards)

    run_on_every_shard("clean", clean_shard)
    workspace = replace(workspace, shard_starts=workspace.compute_shard_starts())
    shutil.rmtree(workspace.folder / "raw", ignore_errors=True)

    run_once("duplicates", find_duplicates)
    if benchmark:
        run_on_every_shard("benchmark-counts", exclude.find_occurrences)
        run_once("benchmark-templates", exclude.find_templates)
        run_on_every_shard("benchmark-overlaps", exclude.find_overlaps)
    run_once("decide", finalize_verdicts)
    run_on_every_shard("write", write_shard)
    return gather_report(workspace, num_read)
