"""`export`: a folder to hand over. Only named kinds of file are copied, so nothing else goes along."""

import hashlib
import shutil
from pathlib import Path
from typing import Any

from bingli.sharing.audit import CARD_HEADING, pretraining_folder
from redaction import deidentifier
from redaction.detection.detectors.gazetteer import Gazetteer
from redaction.detection.profile import PROFILE
from runkit.errors import UserError
from runkit.files import AnyPath, files_under, fingerprint, read_json, write_json
from runkit.manifest import MANIFEST, StageKind
from runkit.progress import warn
from runkit.settings import Settings
from runkit.stage import open_stage
from tagging import tagger
from tagging.finetune import TAGGER_FILES
from tagging.models.transformer import TransformerTokenClassifier
from tokenization.hub import find_model

CARD, CHECKSUMS = "README.md", "SHA256SUMS"
_TAGGER_FILES = (*TAGGER_FILES, "reading.json", "encoder.onnx", "classifier.safetensors")
EXPORT = StageKind("export", format_version=1, outputs=(CARD, CHECKSUMS, deidentifier.DESCRIPTION, *_TAGGER_FILES))

_HOLDS_TEXT = {
    "dictionary": "the training mentions",
    "word-bilstm": "the words of its notes",
    "seq2seq": "passages of notes",
}
_TAGGER_CARD = """\
# A PHI {what}, made with bingli

Use it with `bingli predict`, `bingli redact --deidentifier` or `bingli serve`.{how}
Check the files with `sha256sum -c SHA256SUMS`.

It finds PHI less well in notes unlike those that it learned from. Score it on your own before you rely on it.
No memorisation audit covers a tagger: one that learned from real labelled notes may retain some of their content.
"""


def export(checkpoint: AnyPath, out: AnyPath, *, onnx: bool = False, overwrite: bool = False) -> Path:
    """Copy a pretrained model, a tagger or a de-identifier to `out`, with a card and checksums."""
    folder, out = Path(checkpoint), Path(out)
    is_system, is_tagger = ((folder / each.DESCRIPTION).is_file() for each in (deidentifier, tagger))
    run = pretraining_folder(folder)
    source = folder if is_system or is_tagger else find_model(run or checkpoint).path
    if source.resolve().is_relative_to(out.resolve()) or out.resolve().is_relative_to(source.resolve()):
        raise UserError(f"{out} and the model's folder lie in one another. Name another --out.")
    if onnx and not (is_system or is_tagger):
        raise UserError("--onnx is for taggers and de-identifiers. Leave it out for a pretrained model.")
    if (
        out.is_dir()
        and not (out / MANIFEST).exists()
        and any(not each.name.startswith(".bingli") for each in out.iterdir())
    ):
        raise UserError(f"{out} holds other files, which would be handed over too. Name a new folder.")
    with open_stage(
        out, EXPORT, Settings(), {"model": fingerprint(files_under(source)), "form": "onnx" * onnx}, overwrite
    ) as stage:
        if stage.complete:
            return out
        if is_system or is_tagger:
            (_copy_deidentifier if is_system else _copy_tagger)(source, stage.draft, onnx)
            if onnx and not any(stage.draft.rglob("*.onnx")):
                raise UserError(f"{folder} has no BERT-like encoder, and only that has an ONNX form. Leave out --onnx.")
            how = "\nIts encoder is ONNX with int8 weights, and needs bingli's `onnx` extra." * onnx
            (stage.draft / CARD).write_text(
                _TAGGER_CARD.format(what="de-identifier" if is_system else "tagger", how=how)
            )
        else:
            _copy_model(source, stage.draft, run)
        for path in stage.draft.rglob("*config.json"):
            write_json(path, _without_paths(read_json(path)))
        sums = "".join(f"{_sha256(path)}  {path.relative_to(stage.draft)}\n" for path in files_under(stage.draft))
        (stage.draft / CHECKSUMS).write_text(sums)
        stage.publish()
    return out


def _copy_model(source: Path, out: Path, run: Path | None) -> None:
    model = find_model(source)
    if not any("safetensors" in path.name for path in model.weights()):
        raise UserError(f"{source} has its weights only as a pickle, which is not fit to hand over.")
    for path in (source / "config.json", *model.weights(), *model.tokenizer_files()):
        shutil.copyfile(path, out / path.name)
    card = (source / CARD).read_text(encoding="utf-8") if (source / CARD).is_file() else f"# {model.name}\n"
    if CARD_HEADING not in card:
        warn("this model has not been audited. Run `bingli audit` first, and its figures go on the card.")
        card += f"{CARD_HEADING}\nNone was run.\n"
    elif run and read_json(run / MANIFEST).get("audit") == "memorised":
        warn("this model's audit found memorisation, as its card says. Whoever gets it may learn about your patients.")
    elif run and read_json(run / MANIFEST).get("audit") == "inconclusive":
        warn("this model's audit was inconclusive, as its card says")
    (out / CARD).write_text(card, encoding="utf-8")


def _copy_deidentifier(source: Path, out: Path, onnx: bool) -> None:
    deidentifier.Deidentifier.load(source)
    description = deidentifier.read_description(source)
    for name, kind in description["detectors"].items():
        _refuse_text(kind, source)
        if kind == "gazetteer":
            whole = Gazetteer.load(source / name)
            (public := whole.without_own_lists()).save(out / name)
            if dropped := len(whole.entries) - len(public.entries):
                warn(
                    f"{dropped:,} entries of the hospital's own lists stay behind. --names and the like add them again."
                )
        elif kind == "rules":
            write_json(out / name / "rules.json", read_json(source / name / "rules.json"))
        else:
            _copy_tagger(source / name, out / name, onnx)
    write_json(out / deidentifier.DESCRIPTION, description, indent=None)
    if (source / PROFILE).is_file():
        shutil.copyfile(source / PROFILE, out / PROFILE)


def _copy_tagger(source: Path, out: Path, onnx: bool) -> None:
    kind = read_json(source / tagger.DESCRIPTION).get("kind", "")
    _refuse_text(kind, source)
    out.mkdir(exist_ok=True)
    names: tuple[str, ...] = _TAGGER_FILES
    if (
        onnx
        and kind == "transformer"
        and isinstance(network := tagger.Tagger.load(source).model, TransformerTokenClassifier)
    ):
        from tagging.models.quantised import QuantisedTokenClassifier

        tagger.Tagger(QuantisedTokenClassifier.of(network)).save(out)
        names = ("reading.json",)
    for name in names:
        if (source / name).is_dir():
            shutil.copytree(source / name, out / name, ignore=lambda _, inner: set(inner) - set(_TAGGER_FILES))
        elif (source / name).is_file():
            shutil.copyfile(source / name, out / name)


def _refuse_text(kind: str, source: Path) -> None:
    if kind in _HOLDS_TEXT:
        raise UserError(f"{source} holds {_HOLDS_TEXT[kind]} as they were written, so it is not fit to hand over.")


def _without_paths(config: dict[str, Any]) -> dict[str, Any]:
    """transformers notes where a model or a tokenizer was loaded from."""
    return {key: value for key, value in config.items() if not key.endswith(("name_or_path", "_file", "cache_dir"))}


def _sha256(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
