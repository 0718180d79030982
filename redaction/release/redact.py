"""`redact`: write de-identified copies of notes, in the format of the input."""

from collections.abc import Callable, Sequence
from itertools import count
from pathlib import Path
from typing import TextIO

from corpus.document import Document
from corpus.readers.fields import describe_fields
from corpus.store import CORPUS, Corpus
from redaction.anonymization.anonymizer import AnonymizedText
from redaction.deidentifier import Deidentifier
from redaction.detection.findings import Decision
from redaction.release.audit_log import audit_lines
from redaction.release.editing import Editor, TwoPasses
from redaction.release.files.corpus_folder import is_corpus, rewrite_corpus
from redaction.release.files.exports import Exports
from redaction.release.outputs import audit_log_path, check_outputs, draft_output
from redaction.release.review import ReviewWriter
from redaction.settings import RedactSettings
from runkit.errors import UserError
from runkit.files import AnyPath, as_paths, atomic_text, files_under, fingerprint
from runkit.manifest import link_to
from runkit.progress import Progress, say, warn
from runkit.settings import Settings
from runkit.stage import open_stage

_MAX_LISTED_FIELDS = 50


def redact(
    inputs: Sequence[AnyPath],
    out: AnyPath,
    deidentifier: AnyPath | None = None,
    settings: RedactSettings | None = None,
    *,
    overwrite: bool = False,
) -> Path:
    """De-identify notes by masking or replacing their PHI, and write an audit log.

    The output has the format and layout of the input. Nothing appears at `out` until everything is written.

    Args:
        inputs: Files or folders of notes, or one corpus folder.
        out: A file if the input is one file, and otherwise a folder.
        deidentifier: The output folder of `fit`, or a tagger's folder. Without one, only rules and gazetteers are
            used, which miss names in running text.
        settings: Masks or surrogates, the key, and the other flags of `bingli redact`.
        overwrite: Replace earlier output. An input is never replaced.

    Returns:
        The file or folder that was written. The audit log is `OUT.audit.jsonl`, unless `settings.log` is set.

    Raises:
        UserError: If an input cannot be read or rewritten, or if the output would replace an input or (without
            `overwrite`) earlier output.

    Example:
        >>> settings = bingli.RedactSettings(mode="surrogate", key_file="secret.key")
        >>> bingli.redact(["notes.csv"], "released.csv", "deid", settings)
    """
    settings = settings or RedactSettings()
    paths = as_paths(inputs)
    if not paths:
        raise UserError("No input was given. Pass at least one file or folder of notes.")
    if is_corpus(paths):
        return _redact_corpus(paths[0], Path(out), deidentifier, settings, overwrite)
    return _redact_files(paths, Path(out), deidentifier, settings, overwrite)


def _redact_files(
    paths: list[Path], out: Path, deidentifier_folder: AnyPath | None, settings: RedactSettings, overwrite: bool
) -> Path:
    exports = Exports.from_settings(paths, settings)
    if exports.is_one_file and out.is_dir():
        out = out / paths[0].name
    elif exports.is_one_file and out.suffix.lower() != paths[0].suffix.lower():
        warn(f"{out} will be a {paths[0].suffix} file like its input, although its name has another suffix")
    if any(path.is_dir() and out.resolve().is_relative_to(path.resolve()) for path in paths):
        raise UserError(f"{out} is inside the input folder, among notes with PHI. Choose another --out.")
    targets = [exports.target(path, out) for path in exports.paths]
    check_outputs(out, targets, exports.paths, settings, overwrite)

    deidentifier = Deidentifier.load(deidentifier_folder, settings)
    with atomic_text(audit_log_path(out, settings)) as log, draft_output(out) as draft:

        def walk(editor: Editor, is_final_pass: bool) -> None:
            exports.rewrite(editor, draft if is_final_pass else None)

        _run_passes(walk, deidentifier, settings, log, exports.characters)
    return out


def _redact_corpus(
    folder: Path, out: Path, deidentifier_folder: AnyPath | None, settings: RedactSettings, overwrite: bool
) -> Path:
    if out.resolve().is_relative_to(folder.resolve()):
        raise UserError(f"{out} is the input or is inside it, and the input is never replaced. Choose another --out.")
    corpus = Corpus(folder)
    # If `out` exists, `open_stage` decides whether it may be replaced.
    check_outputs(out, [], files_under(folder), settings, overwrite or out.exists())

    deidentifier = Deidentifier.load(deidentifier_folder, settings)
    deidentifier_files = files_under(Path(deidentifier_folder)) if deidentifier_folder else []
    fingerprints = {
        "notes": corpus.fingerprint,
        "de-identifier": fingerprint([*deidentifier_files, *settings.list_files()]),
        "rewriting": f"{settings.mode} {settings.date_order} {sorted(settings.keep)}",
        # A pseudonym tells two keys apart without revealing either.
        "key": deidentifier.anonymizer.pseudonym("") if settings.key_file else "one-time",
    }
    with open_stage(out, CORPUS, Settings(), fingerprints, overwrite) as stage:
        if stage.complete:
            return out

        def walk(editor: Editor, is_final_pass: bool) -> None:
            rewrite_corpus(folder, corpus, editor, stage.draft if is_final_pass else None)

        with atomic_text(audit_log_path(out, settings)) as log:
            _run_passes(walk, deidentifier, settings, log, corpus.characters)
        stage.publish(original=link_to(folder, out))
    return out


def _run_passes(
    walk: Callable[[Editor, bool], None],
    deidentifier: Deidentifier,
    settings: RedactSettings,
    log: TextIO,
    num_characters: int,
) -> None:
    """Run both passes over the input, write the audit log and the review files, and print a summary."""
    review = ReviewWriter(settings)
    note_numbers = count(1)

    def on_rewrite(note: Document, decisions: Sequence[Decision], anonymized: AnonymizedText) -> None:
        note_number = next(note_numbers)
        log.writelines(audit_lines({"note": note_number}, note, decisions, anonymized))
        review.add(note_number, note, decisions)

    with Progress("redact", num_characters) as progress:
        passes = TwoPasses(deidentifier, on_rewrite, progress.advance)
        passes.run(walk)
    review.write()
    _print_summary(passes)


def _print_summary(passes: TwoPasses) -> None:
    counts = passes.counts
    say(
        f"redact: {counts['notes']:,} notes; {counts['mask']:,} spans masked, {counts['surrogate']:,} replaced, "
        f"{counts['kept']:,} kept on request"
    )
    may_identify = passes.unchanged_fields.may_identify
    if may_identify:
        say(f"redact: fields left alone: {_list_fields(list(may_identify))}")
    suspicious = [name for name in may_identify if may_identify[name]]
    if suspicious:
        warn(
            f"these fields were copied unchanged, and may identify someone: {_list_fields(suspicious)}. "
            "Use --also-field NAME to hide one."
        )


def _list_fields(names: list[str]) -> str:
    """List field names for a message. In a file without a header the "names" are data, which must not be printed."""
    shown = []
    for name in names[:_MAX_LISTED_FIELDS]:
        quoted = f"'{name}'"
        # `describe` quotes a name only if it does not look like data.
        is_printable = not name or quoted in describe_fields([name])
        shown.append(quoted if is_printable else "one more")
    return ", ".join(shown)
