"""The `corpus` stage: read, clean, deduplicate, keep the benchmark out, and account for every record."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from corpus.annotations.inputs import Notes, open_notes
from corpus.cleaning.rules import Cleaner
from corpus.readers import InputFile, open_inputs
from corpus.readers.database import save_query
from corpus.report import gather_report, write_report
from corpus.settings import CorpusSettings, ReadSettings
from corpus.steps import exclude
from corpus.steps.clean import clean_shard
from corpus.steps.decide import decide, find_duplicates
from corpus.steps.read import QUERY_FILE, plan_reading, read_files, save_groups, shards_read
from corpus.steps.workspace import Workspace
from corpus.steps.write import write_shard
from corpus.store import CORPUS
from runkit.errors import UserError
from runkit.files import AnyPath, fingerprint
from runkit.progress import say
from runkit.shards.runner import ShardRunner
from runkit.stage import locked, stage_in


def build_corpus(
    inputs: Sequence[AnyPath], out: AnyPath, settings: CorpusSettings | None = None, *, overwrite: bool = False
) -> Path:
    """Clean and deduplicate the notes in `inputs` (files, folders or globs) into the corpus folder `out`."""
    settings, out = settings or CorpusSettings(), Path(out)
    files, benchmark = check_inputs(inputs, settings)
    if any(
        Path(given).resolve() == out.resolve() for given in ([inputs] if isinstance(inputs, str | Path) else inputs)
    ):
        raise UserError(f"{out} is an input, so its reports would be read as notes next time. Name another --out.")
    with locked(out):
        try:
            if settings.query:
                save_query(settings, out / QUERY_FILE)
                files += open_inputs([out / QUERY_FILE], settings)
            fingerprints = {
                "notes": _fingerprint(files),
                "excluded sets": fingerprint(benchmark.paths if benchmark else ()),
            }
            with stage_in(out, CORPUS, settings, fingerprints, overwrite) as stage:
                if not stage.complete:
                    work = Workspace(stage.scratch.resolve(), settings.model_copy(update={"database": None}))
                    report = _run_steps(work, files, benchmark)
                    stage.adopt("documents", "dropped")
                    write_report(report, stage.draft)
                    stage.publish()
                    excluded = f"; {report['excluded']:,} overlapped the excluded sets" if benchmark else ""
                    say(f"corpus: kept {report['kept']:,} of {report['read']:,} notes{excluded}")
        finally:
            (out / QUERY_FILE).unlink(missing_ok=True)
    return out


def check_inputs(inputs: Sequence[AnyPath], settings: CorpusSettings) -> tuple[list[InputFile], Notes | None]:
    """The files of notes, and the excluded sets."""
    Cleaner(settings)
    reading = ReadSettings(**{name: getattr(settings, name) for name in ReadSettings.model_fields})
    files = open_inputs(inputs, reading) if inputs or not settings.query else []
    return files, open_notes(settings.exclude, reading, expects_named_fields=False) if settings.exclude else None


def _fingerprint(files: list[InputFile]) -> str:
    return fingerprint(dict.fromkeys(file.source.path for file in files))


def _run_steps(work: Workspace, files: list[InputFile], benchmark: Notes | None) -> dict[str, Any]:
    runner = ShardRunner(work.folder / "steps", work.settings)
    if benchmark:
        exclude.save_benchmark(work, benchmark)
    groups, shard_characters = plan_reading(files)
    save_groups(work, groups)
    runner.run("read", partial(read_files, work, shard_characters, len(groups) == 1), len(groups))
    shards, read = shards_read(work, len(groups))
    work = replace(work, shards=shards)

    def run(name: str, step: Callable[[Workspace, int], None], tasks: int = len(shards)) -> None:
        runner.run(name, partial(step, work), tasks)

    run("clean", clean_shard)
    work = replace(work, starts=work.count_documents())
    shutil.rmtree(work.folder / "raw", ignore_errors=True)
    run("duplicates", find_duplicates, tasks=1)
    if benchmark:
        run("benchmark-counts", exclude.count_sightings)
        run("benchmark-templates", exclude.find_templates, tasks=1)
        run("benchmark-overlaps", exclude.find_overlaps)
    run("decide", decide, tasks=1)
    run("write", write_shard)
    report = gather_report(work, read)
    if not report["kept"]:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in report["dropped"].items())
        raise UserError(f"No note is left: {reasons}. Check --text-field, or loosen --min-chars or --without.")
    return report
