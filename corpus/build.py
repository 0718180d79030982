"""The `corpus` stage: read, clean and deduplicate notes, remove dev and test data, and count every dropped record."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from corpus.chain import chain_links
from corpus.hf_datasets import accepts_datasets
from corpus.index import INDEX_FOLDER
from corpus.inputs import CorpusInputs
from corpus.readers import InputFile, open_inputs
from corpus.readers.database import save_query
from corpus.report import gather_report, write_report
from corpus.settings import CorpusSettings
from corpus.steps import earlier, exclude, shortened
from corpus.steps.clean import clean_shard
from corpus.steps.decide import finalize_verdicts, find_duplicates
from corpus.steps.patient_check import check_patient_exclusion
from corpus.steps.read import QUERY_FILE, collect_shards, plan_reading, read_file_group, save_file_groups
from corpus.steps.workspace import Workspace
from corpus.steps.write import write_shard
from corpus.store import CORPUS, describe_for_datasets
from corpus.upgrade import match_previous_run
from runkit.errors import UserError
from runkit.files import AnyPath, as_paths
from runkit.progress import say
from runkit.shards.runner import ShardRunner
from runkit.stage import Stage, check_inputs_survive, lock_folder, open_locked_stage


@accepts_datasets
def build_corpus(
    inputs: Sequence[AnyPath], out: AnyPath, settings: CorpusSettings | None = None, *, overwrite: bool = False
) -> Path:
    """Clean and deduplicate notes into a corpus folder.

    Calling it again continues an interrupted run, and does nothing if the corpus is complete.

    Args:
        inputs: Files, folders, globs or archives of notes, or corpus folders. It can be empty with `settings.query`.
        out: The corpus folder. It receives `documents/`, `dropped/`, `index/`, `report.json` and `report.html`.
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
    if any(path.resolve() == out.resolve() for path in as_paths(inputs)):
        raise UserError(f"{out} is an input, so the next run would read its output as notes. Choose another --out.")
    opened = CorpusInputs.open(inputs, settings)
    corpus_folders = [corpus.folder for corpus in (*opened.earlier, *opened.input_corpora)]
    check_inputs_survive([*as_paths(inputs), *settings.exclude, *corpus_folders], out, CORPUS)

    with lock_folder(out):
        try:
            if settings.query:
                save_query(settings, out / QUERY_FILE)
                opened = replace(opened, files=opened.files + open_inputs([out / QUERY_FILE], settings))
            opened = match_previous_run(opened, out, settings)
            with open_locked_stage(out, CORPUS, settings, opened.fingerprints(), overwrite) as stage:
                if not stage.complete:
                    _build_and_publish(stage, opened, settings)
        finally:
            (out / QUERY_FILE).unlink(missing_ok=True)
    return out


def _build_and_publish(stage: Stage, inputs: CorpusInputs, settings: CorpusSettings) -> None:
    benchmark = inputs.benchmark(settings)
    workspace = Workspace(
        stage.scratch.resolve(),
        # The workspace is pickled for Slurm tasks, and the database URL can hold a password.
        settings.model_copy(update={"database": None}),
        earlier_parts=tuple(part.resolve() for corpus in inputs.earlier for part in corpus.parts),
        has_benchmark=len(benchmark) > 0,
    )
    if workspace.has_benchmark:
        workspace.save_table("benchmark", "all", benchmark)
    report = _run_steps(workspace, inputs.files)
    if not report["kept"]:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in report["dropped"].items())
        if report["repeated"]:
            raise UserError(f"No note is new since the earlier corpus: {reasons}. Check that the export is the latest.")
        raise UserError(
            f"Every note was dropped: {reasons}. "
            "Check --text-field, lower --min-chars, or turn off a rule with --without."
        )

    stage.add_to_draft("documents", "dropped", INDEX_FOLDER)
    write_report(report, stage.draft)
    describe_for_datasets(stage.draft)
    stage.publish(
        after=chain_links(inputs.earlier, stage.out), merged=[corpus.fingerprint for corpus in inputs.input_corpora]
    )
    summary = f"corpus: kept {report['kept']:,} of {report['read']:,} notes"
    if inputs.earlier:
        summary += f"; {report['repeated']:,} were in an earlier corpus"
    if workspace.has_benchmark:
        summary += f"; {report['excluded']:,} overlapped the excluded sets"
    say(summary)


def _run_steps(workspace: Workspace, files: list[InputFile]) -> dict[str, Any]:
    """Run the steps in order and return the report. Shards that an earlier run finished are skipped."""
    runner = ShardRunner(workspace.folder / "steps", workspace.settings)

    def run_on_every_shard(name: str, step: Callable[[Workspace, int], None]) -> None:
        runner.run(name, partial(_run_on_new_shard, step, workspace), len(workspace.new_shards))

    def run_once(name: str, step: Callable[[Workspace, int], None]) -> None:
        runner.run(name, partial(step, workspace), 1)

    file_groups, shard_characters = plan_reading(files)
    save_file_groups(workspace, file_groups)
    is_only_task = len(file_groups) == 1
    runner.run("read", partial(read_file_group, workspace, shard_characters, is_only_task), len(file_groups))
    shards, num_read = collect_shards(workspace, len(file_groups))
    workspace = replace(workspace, shards=shards)

    run_on_every_shard("clean", clean_shard)
    workspace = replace(workspace, shard_starts=workspace.compute_shard_starts())
    shutil.rmtree(workspace.folder / "raw", ignore_errors=True)

    if workspace.earlier_parts:
        run_once("keys", earlier.save_new_keys)
        if shortened.is_needed(workspace):
            run_once("sentences", shortened.index_new_sentences)
        runner.run("earlier", partial(earlier.import_part, workspace), len(workspace.earlier_parts))
        workspace = workspace.with_earlier_shards()

    run_once("duplicates", find_duplicates)
    if workspace.has_benchmark:
        run_on_every_shard("benchmark-counts", exclude.find_occurrences)
        run_once("benchmark-templates", exclude.find_templates)
        run_on_every_shard("benchmark-overlaps", exclude.find_overlaps)
        exclude.store_benchmark(workspace)
        check_patient_exclusion(workspace)
    run_once("decide", finalize_verdicts)
    run_on_every_shard("write", write_shard)
    return gather_report(workspace, num_read)


def _run_on_new_shard(step: Callable[[Workspace, int], None], workspace: Workspace, number: int) -> None:
    step(workspace, workspace.num_earlier_shards + number)
