"""`redact`: write de-identified copies of notes, in the format of the input."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from corpus.hf_datasets import DatasetCopies, accepts_datasets
from corpus.languages import LanguageCounter
from corpus.store import CORPUS, Corpus
from redaction.anonymization.anonymizer import AnonymizedText
from redaction.deidentifier import Deidentifier
from redaction.detection.findings import Decision
from redaction.release.audit_log import audit_lines
from redaction.release.batches import open_journal
from redaction.release.editing import Editor, Kind, Text
from redaction.release.files.corpus_folder import is_corpus, rewrite_corpus
from redaction.release.files.exports import Exports
from redaction.release.files.names import released_name
from redaction.release.files.saved_datasets import copy_if_saved_dataset
from redaction.release.outputs import (
    audit_log_path,
    check_draft,
    check_outputs,
    draft_output,
    exit_on_sigterm,
    journal_path,
)
from redaction.release.passes import TwoPasses
from redaction.release.report import build_report, print_summary, report_path
from redaction.release.review import ReviewWriter
from redaction.release.verification.verify import Verifier
from redaction.release.workers import Workers
from redaction.settings import RedactSettings
from runkit.errors import UserError
from runkit.files import AnyPath, as_paths, atomic_text, files_under, fingerprint, write_json
from runkit.manifest import link_to, was_written_by
from runkit.progress import warn
from runkit.settings import Settings
from runkit.stage import open_stage

Report = dict[str, Any]
# Passes the input through an editor, and writes it to a path unless that is None. Returns the counts of files.
Rewrite = Callable[[Editor, Path | None], Report]


class _Job(NamedTuple):
    """The settings and the paths of one run."""

    model_folder: Path | None
    settings: RedactSettings
    out: Path
    draft: Path
    # A folder for temporary files, on the output's disk.
    scratch: Path
    journal: Path


@accepts_datasets
def redact(
    inputs: Sequence[AnyPath],
    out: AnyPath,
    deidentifier: AnyPath | None = None,
    settings: RedactSettings | None = None,
    *,
    overwrite: bool = False,
) -> Path:
    """De-identify notes by masking or replacing their PHI, and write an audit log and a release report.

    The output has the format and layout of the input. Nothing appears at `out` until everything is written and
    verified. Calling it again after an interruption keeps what the detectors had found.

    Args:
        inputs: Files or folders of notes, or one corpus folder.
        out: A file if the input is one file, and otherwise a folder.
        deidentifier: The output folder of `fit`, or a tagger's folder. Without one, only rules and gazetteers are
            used, which miss names in running text.
        settings: Masks or surrogates, the key, and the other flags of `bingli redact`.
        overwrite: Replace earlier output. An input is never replaced.

    Returns:
        The file or folder that was written. The audit log is `OUT.audit.jsonl`, unless `settings.log` is set.
        The release report is `OUT.release.json`.

    Raises:
        UserError: If an input cannot be read or rewritten, if verification finds PHI in the output, or if the
            output would replace an input or (without `overwrite`) earlier output.

    Example:
        >>> settings = bingli.RedactSettings(mode="surrogate", key_file="secret.key")
        >>> bingli.redact(["notes.csv"], "released.csv", "deid", settings)
    """
    settings = settings or RedactSettings()
    paths = as_paths(inputs)
    if not paths:
        raise UserError("No input was given. Pass at least one file or folder of notes.")
    model_folder = None if deidentifier is None else Path(deidentifier)
    with exit_on_sigterm(), DatasetCopies(out) as copies:
        paths = copy_if_saved_dataset(paths, Path(out), copies)
        if is_corpus(paths):
            return _redact_corpus(paths[0], Path(out), model_folder, settings, overwrite)
        return _redact_files(paths, Path(out), model_folder, settings, overwrite)


def _redact_files(
    paths: list[Path], out: Path, model_folder: Path | None, settings: RedactSettings, overwrite: bool
) -> Path:
    exports = Exports.from_settings(paths, settings)
    usual_name = Path(released_name(paths[0].name))
    if exports.is_one_file and out.is_dir():
        out = out / usual_name
    elif exports.is_one_file and out.suffix.lower() != usual_name.suffix.lower():
        warn(f"{out} will be a {usual_name.suffix} file, although its name has another suffix")
    if any(path.is_dir() and out.resolve().is_relative_to(path.resolve()) for path in paths):
        raise UserError(f"{out} is inside the input folder, among notes with PHI. Choose another --out.")
    targets = [exports.target(path, out) for path in exports.paths]
    check_outputs(out, targets, exports.paths, model_folder, settings, overwrite)

    def rewrite(editor: Editor, draft: Path | None) -> Report:
        written = exports.rewrite(editor, draft)
        exports.check_named_fields(written)
        if draft and draft.is_dir():
            check_draft(draft, out, exports.paths, model_folder, settings, overwrite)
        # A suffix is part of a file's name, so only a plain one is reported.
        suffixes = (
            source.suffix if re.fullmatch(r"\.[a-z]{1,5}", source.suffix) else "other" for source in exports.withheld
        )
        return {"rewritten": written.num_files, "renamed": written.num_renamed, "withheld": Counter(suffixes)}

    with draft_output(out) as draft:
        job = _Job(model_folder, settings, out, draft, scratch=draft.parent, journal=journal_path(out))
        report = _release(rewrite, job, Deidentifier.load_without_models(model_folder, settings))
    _write_report(report, out)
    return out


def _redact_corpus(
    folder: Path, out: Path, model_folder: Path | None, settings: RedactSettings, overwrite: bool
) -> Path:
    if out.resolve().is_relative_to(folder.resolve()):
        raise UserError(f"{out} is the input or is inside it, and the input is never replaced. Choose another --out.")
    corpus = Corpus(folder)
    # If `out` holds an earlier run, `open_stage` decides whether it may be replaced.
    check_outputs(out, [], files_under(folder), model_folder, settings, overwrite or was_written_by(out, CORPUS))

    deidentifier = Deidentifier.load_without_models(model_folder, settings)
    # Flags at their defaults add nothing, so that a folder from before they existed still counts as finished.
    other_flags = settings.model_dump(include={"shift_ages", "keep_field"}, exclude_defaults=True)
    fingerprints = {
        "notes": corpus.fingerprint,
        "de-identifier": _fingerprint_detectors(model_folder, settings),
        "rewriting": f"{settings.mode} {settings.date_order} {sorted(settings.keep)}{other_flags or ''}",
        # A pseudonym tells two keys apart without revealing either.
        "key": deidentifier.anonymizer.pseudonym("") if settings.key_file else "one-time",
    }

    def rewrite(editor: Editor, draft: Path | None) -> Report:
        rewrite_corpus(folder, corpus, settings, editor, draft)
        return {"rewritten": len(corpus.parts), "renamed": 0, "withheld": {}}

    with open_stage(out, CORPUS, Settings(), fingerprints, overwrite) as stage:
        if stage.complete:
            return out
        job = _Job(model_folder, settings, out, stage.draft, stage.scratch, journal=stage.scratch / "decisions.jsonl")
        report = _release(rewrite, job, deidentifier)
        stage.publish(original=link_to(folder, out))
    _write_report(report, out)
    return out


def _fingerprint_detectors(model_folder: Path | None, settings: RedactSettings) -> str:
    model_files = files_under(model_folder) if model_folder else []
    return fingerprint([*model_files, *settings.list_files()])


def _release(rewrite: Rewrite, job: _Job, deidentifier: Deidentifier) -> Report:
    """Write the draft, the audit log and the review files, and verify the draft. Return the release report."""
    settings = job.settings
    review = ReviewWriter(settings)
    languages = LanguageCounter(deidentifier.languages)
    # The built-in rules change with bingli's version.
    detectors = f"{version('bingli')} {_fingerprint_detectors(job.model_folder, settings)}"
    with (
        atomic_text(audit_log_path(job.out, settings)) as log,
        open_journal(job.journal, detectors) as journal,
        closing(Workers.for_job(deidentifier, job.model_folder, settings)) as workers,
        TwoPasses(deidentifier, workers, settings.keep_pictures, job.scratch, journal) as passes,
    ):
        tally = passes.tally

        def on_rewrite(text: Text, decisions: Sequence[Decision], anonymized: AnonymizedText) -> None:
            if text.kind is Kind.NOTE:
                tally.num_notes += 1
                languages.add(text.text)
                log.writelines(audit_lines({"note": tally.num_notes}, text, decisions, anonymized))
            review.add(tally.num_notes, text, decisions)

        files = passes.run(
            lambda editor, is_final: rewrite(editor, job.draft if is_final else None), on_rewrite, shows_progress=True
        )
        verifier = Verifier(passes.identifiers, settings.encoding, settings.keep_file_names, settings.keep_pictures)
        verified = verifier.verify(job.draft, shown_as=job.out)
        review.write()
    languages.warn_if_unfitted()
    kept = {"types": sorted(settings.keep), "file_names": settings.keep_file_names, "pictures": settings.keep_pictures}
    return build_report(tally, files, kept, verified) | {"languages": languages.report()}


def _write_report(report: Report, out: Path) -> None:
    write_json(report_path(out), report)
    print_summary(report, report_path(out))
