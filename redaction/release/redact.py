"""`redact`: write notes again without their PHI, in the format that they came in."""

import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from corpus.document import Document
from corpus.readers.fields import describe
from corpus.store import CORPUS, Corpus
from redaction.anonymization.anonymizer import Change
from redaction.deidentifier import Deidentifier
from redaction.detection.findings import Decision
from redaction.release.audit_log import audit_lines
from redaction.release.editing import Editor, TwoPasses
from redaction.release.files.corpus_folder import is_corpus, rewrite_corpus
from redaction.release.files.exports import Exports
from redaction.release.review import Review
from redaction.settings import RedactSettings
from runkit.errors import UserError
from runkit.files import AnyPath, atomic_text, files_under, fingerprint
from runkit.manifest import link_to
from runkit.progress import Progress, say, warn
from runkit.settings import Settings
from runkit.stage import open_stage


def redact(
    inputs: Sequence[AnyPath],
    out: AnyPath,
    deidentifier: AnyPath | None = None,
    settings: RedactSettings | None = None,
    *,
    overwrite: bool = False,
) -> Path:
    """Rewrite one file into the file `out`, or several, a folder or a corpus into the folder `out`."""
    settings, out = settings or RedactSettings(), Path(out)
    paths = [Path(each) for each in ([inputs] if isinstance(inputs, str | Path) else inputs)]
    if not paths:
        raise UserError("No input was given. Name at least one file or folder of notes.")
    if is_corpus(paths):
        return _redact_corpus(paths[0], out, deidentifier, settings, overwrite)
    exports = Exports.from_settings(paths, settings)
    if exports.is_one_file and out.is_dir():
        out = out / paths[0].name
    elif exports.is_one_file and out.suffix.lower() != paths[0].suffix.lower():
        warn(f"{out} will be a {paths[0].suffix} file, like its input, whatever its name says")
    if any(path.is_dir() and out.resolve().is_relative_to(path.resolve()) for path in paths):
        raise UserError(f"{out} lies in the input folder, among notes with PHI. Name another --out.")
    targets = [exports.target(path, out) for path in exports.paths]
    _check_outputs(out, targets, exports.paths, settings, overwrite)
    loaded = Deidentifier.load(deidentifier, settings)
    with atomic_text(_log(out, settings)) as log, _drafted(out) as draft:
        _run(
            loaded,
            settings,
            log,
            exports.characters,
            lambda editor, writes: exports.rewrite(editor, draft if writes else None),
        )
    return out


def _redact_corpus(
    folder: Path, out: Path, deidentifier: AnyPath | None, settings: RedactSettings, overwrite: bool
) -> Path:
    if out.resolve().is_relative_to(folder.resolve()):
        raise UserError(f"{out} is the input, or lies in it, and the input is never replaced. Name another --out.")
    corpus = Corpus(folder)
    _check_outputs(out, [], files_under(folder), settings, overwrite or out.exists())
    loaded = Deidentifier.load(deidentifier, settings)
    inputs = {
        "notes": corpus.fingerprint,
        "de-identifier": fingerprint(
            [*(files_under(Path(deidentifier)) if deidentifier else ()), *settings.list_files()]
        ),
        "rewriting": f"{settings.mode} {settings.date_order} {sorted(settings.keep)}",
        "key": loaded.anonymizer.pseudonym("") if settings.key_file else "one-time",
    }
    with open_stage(out, CORPUS, Settings(), inputs, overwrite) as stage:
        if not stage.complete:
            with atomic_text(_log(out, settings)) as log:
                _run(
                    loaded,
                    settings,
                    log,
                    corpus.characters,
                    lambda editor, writes: rewrite_corpus(folder, corpus, editor, stage.draft if writes else None),
                )
            stage.publish(original=link_to(folder, out))
    return out


def _run(
    loaded: Deidentifier, settings: RedactSettings, log: TextIO, characters: int, walk: Callable[[Editor, bool], None]
) -> None:
    review, number = Review(settings), 0

    def record(note: Document, decisions: Sequence[Decision], change: Change) -> None:
        nonlocal number
        number += 1
        log.writelines(audit_lines({"note": number}, note, decisions, change))
        review.add(number, note, decisions)

    with Progress("redact", characters) as progress:
        passes = TwoPasses(loaded, record, progress.advance)
        passes.run(walk)
    review.write()
    counts = passes.counts
    say(
        f"redact: {counts['notes']:,} notes; {counts['mask']:,} spans masked, {counts['surrogate']:,} replaced, "
        f"{counts['kept']:,} kept on request"
    )
    if passes.left_alone:
        say(f"redact: left alone: {_named(list(passes.left_alone))}")
    if telling := [name for name, identifies in passes.left_alone.items() if identifies]:
        warn(f"these were left alone, and may identify someone: {_named(telling)}. --also-field hides one.")


def _named(fields: list[str]) -> str:
    """A file without a proper header has values for names."""
    return ", ".join(f"'{name}'" if describe([name]).startswith("Its fields") else "one more" for name in fields[:50])


def _log(out: Path, settings: RedactSettings) -> Path:
    return settings.log or out.resolve().with_name(f"{out.resolve().name}.audit.jsonl")


def _check_outputs(
    out: Path, targets: Sequence[Path], inputs: Sequence[Path], settings: RedactSettings, overwrite: bool
) -> None:
    others = [_log(out, settings), *filter(None, (settings.review, settings.corrections))]
    protected = [*inputs, *settings.list_files(), *filter(None, [settings.key_file])]
    identities = {(status.st_dev, status.st_ino) for path in protected if path.exists() and (status := path.stat())}
    if len({path.resolve() for path in (out, *others, *filter(None, [settings.key_file]))}) < len(others) + 1 + bool(
        settings.key_file
    ):
        raise UserError("--out, --log, --review, --corrections and --key-file each need a path of their own.")
    for path in (*targets, *others):
        if path.exists() and (path.stat().st_dev, path.stat().st_ino) in identities:
            raise UserError(f"{path} is one of the inputs, and an input is never replaced. Name another --out.")
    for path in (*targets, *others[1:]):
        if path.is_file() and not overwrite:
            raise UserError(f"{path} exists. Pass --overwrite to replace it, or name another path.")
    if settings.corrections and settings.corrections.is_dir() and any(settings.corrections.iterdir()):
        raise UserError(f"{settings.corrections} is not empty, and may hold corrections. Name a new folder.")
    if out.exists() and not out.is_dir() and (targets != [out] or not out.is_file()):
        raise UserError(f"{out} is not a folder or a plain file that this input could go to. Name another --out.")


@contextmanager
def _drafted(out: Path) -> Iterator[Path]:
    """Nothing appears under `out` until everything is written."""
    out = out.resolve()
    out.parent.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(dir=out if out.is_dir() else out.parent, prefix=".draft-"))
    try:
        yield (draft := folder / "draft")
        if not out.is_dir():
            draft.replace(out)
        for path in files_under(draft) if draft.is_dir() else ():
            (out / path.relative_to(draft)).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.replace(out / path.relative_to(draft))
    finally:
        shutil.rmtree(folder, ignore_errors=True)
