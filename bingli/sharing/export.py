"""The `export` command: write a model to a folder that can be shared.

Files are copied from a list of allowed names, so that nothing else in the model's folder is shared by accident.
"""

import hashlib
import shutil
from pathlib import Path
from typing import Literal

from transformers import AutoModel

from bingli.sharing.audit import find_pretraining_folder
from bingli.sharing.cards import CARD, LAST_RUN_ONLY, phi_model_card, pretrained_model_card
from pretrain.ancestry import lineage_of
from pretrain.embeddings.folder import ONNX_FILE, EmbedderFolder, is_embedder
from pretrain.lineage import LINEAGE_FILE, Lineage
from pretrain.modeling.loading import load_model
from pretrain.modeling.onnx_export import export_int8_encoder
from redaction import deidentifier
from redaction.detection.detectors.gazetteer import Gazetteer
from redaction.detection.detectors.plugin import is_plugin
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
from tagging.preprocessing import PREPROCESSING_FILE
from tokenization.hub import find_model
from tokenization.vocabulary import load_tokenizer

_CHECKSUMS = "SHA256SUMS"
_ALLOWED_TAGGER_FILES = (*TAGGER_FILES, PREPROCESSING_FILE, "encoder.onnx", "classifier.safetensors")

EXPORT = StageKind(
    "export", format_version=1, outputs=(CARD, _CHECKSUMS, deidentifier.DESCRIPTION, *_ALLOWED_TAGGER_FILES)
)

# The kinds of model that store text from the notes, and what they store.
_STORED_NOTE_TEXT = {
    "dictionary": "the PHI mentions of its training notes",
    "word-bilstm": "the words of its training notes",
    "seq2seq": "passages of notes",
}
# The endings of the keys in which transformers records where a model or a tokenizer was loaded from.
_LOCAL_PATH_KEYS = ("name_or_path", "_file", "cache_dir")

_ModelKind = Literal["de-identifier", "tagger", "pretrained model"]


def export(checkpoint: AnyPath, out: AnyPath, *, onnx: bool = False, overwrite: bool = False) -> Path:
    """Copy a pretrained model, an embedder, a tagger or a de-identifier to a folder that can be shared.

    The folder gets a model card, the lineage and checksums. Optimiser state, metrics, note text, local paths and the
    hospital's own lists of names are left out. A pretrained model that has not passed `audit` gets a warning.

    Args:
        checkpoint: The output folder of `pretrain_mlm`, `run_recipe`, `train_embedder`, `finetune` or `fit`.
        out: The folder to write. It must be new, empty or an earlier export.
        onnx: Write a tagger's or an embedder's encoder as ONNX with int8 weights. This needs the `onnx` extra.
        overwrite: Replace a different export in `out`.

    Returns:
        The path of `out`.

    Raises:
        UserError: If the model stores note text, uses a detector plug-in or has only pickled weights, if `out` holds
            other files, or if `onnx` does not apply to the model.

    Example:
        >>> bingli.export("tagger", "handover", onnx=True)
    """
    folder, out = Path(checkpoint), Path(out)
    kind = _detect_kind(folder)
    run = find_pretraining_folder(folder)
    source = find_model(run or checkpoint).path if kind == "pretrained model" else folder
    _check_not_nested(source, out)
    if onnx and kind == "pretrained model" and not is_embedder(source):
        raise UserError("--onnx applies only to taggers, de-identifiers and embedders. Leave it out for this model.")
    _check_no_other_files(out)

    # The card is prepared first, so that its warnings are repeated for an export that is already complete.
    card = pretrained_model_card(find_model(source)) if kind == "pretrained model" else None

    inputs = {"model": fingerprint(files_under(source)), "form": "onnx" if onnx else ""}
    # An export by the first release repeats a clean verdict that no longer holds, so it must not count as complete.
    inputs["audit's verdict"] = "incomplete" if card and LAST_RUN_ONLY in card else ""
    with open_stage(out, EXPORT, Settings(), inputs, overwrite) as stage:
        if stage.complete:
            return out
        if card:
            _copy_pretrained_model(source, stage.draft, card)
            if is_embedder(source):
                _copy_embedder_modules(source, stage.draft, onnx)
        else:
            _copy_phi_model(source, stage.draft, kind, onnx)
        _remove_local_paths(stage.draft)
        _write_checksums(stage.draft)
        stage.publish()
    return out


def _detect_kind(folder: Path) -> _ModelKind:
    if (folder / deidentifier.DESCRIPTION).is_file():
        return "de-identifier"
    if (folder / tagger.DESCRIPTION).is_file():
        return "tagger"
    return "pretrained model"


def _check_not_nested(source: Path, out: Path) -> None:
    if source.resolve().is_relative_to(out.resolve()) or out.resolve().is_relative_to(source.resolve()):
        raise UserError(f"{out} contains the model's folder or lies inside it. Choose another --out.")


def _check_no_other_files(out: Path) -> None:
    if not out.is_dir() or (out / MANIFEST).exists():
        return
    # An interrupted export leaves only its lock and its work folder.
    if any(not path.name.startswith(".bingli") for path in out.iterdir()):
        raise UserError(f"{out} holds other files, which would be shared with the model. Choose a new folder.")


def _copy_pretrained_model(source: Path, out: Path, card: str) -> None:
    """Write the configuration, the weights, the tokenizer, the lineage and the card."""
    model = find_model(source)
    if model.is_checkpoint:
        raise UserError(f"{source} is a checkpoint for resuming. Export the run's final model or one of its snapshots.")
    if not any("safetensors" in path.name for path in model.weights()):
        raise UserError(
            f"{source} has its weights only as a pickle, which is not safe to share. Save them as safetensors first."
        )
    for path in (model.config_file, *model.weights(), *model.tokenizer_files()):
        shutil.copyfile(path, out / path.name)
    lineage_of(model).save(out)
    (out / CARD).write_text(card, encoding="utf-8")


def _copy_embedder_modules(source: Path, out: Path, onnx: bool) -> None:
    """Add the sentence-transformers files. With `onnx`, also add the int8 encoder that bingli will then run."""
    folder = EmbedderFolder.find(source)
    for path in folder.module_files():
        (out / path.relative_to(source)).parent.mkdir(exist_ok=True)
        shutil.copyfile(path, out / path.relative_to(source))
    if onnx:
        tokenizer = load_tokenizer(source)
        encoder, _ = load_model(AutoModel, folder.encoder, folder.encoder.config())
        (out / ONNX_FILE).write_bytes(export_int8_encoder(encoder, folder.max_length(tokenizer)))


def _copy_phi_model(source: Path, out: Path, kind: _ModelKind, onnx: bool) -> None:
    """Copy a de-identifier or a tagger, and write a card for it."""
    if kind == "de-identifier":
        _copy_deidentifier(source, out, onnx)
    else:
        _copy_tagger(source, out, onnx)
    if onnx and not any(out.rglob("*.onnx")):
        raise UserError(f"{source} has no BERT-like encoder, so there is nothing to convert to ONNX. Leave out --onnx.")
    (out / CARD).write_text(phi_model_card(out, kind, onnx), encoding="utf-8")


def _copy_deidentifier(source: Path, out: Path, onnx: bool) -> None:
    deidentifier.Deidentifier.load(source)  # Raises if the folder is damaged.
    description = deidentifier.read_description(source)
    for name, detector_kind in description["detectors"].items():
        if is_plugin(detector_kind):
            raise UserError(
                f"{source} uses the detector plug-in '{detector_kind}', and bingli cannot tell whether its files hold "
                "note text. Export a de-identifier that was trained without it."
            )
        _check_stores_no_note_text(detector_kind, source)
        if detector_kind == "gazetteer":
            _copy_gazetteer(source / name, out / name)
        elif detector_kind == "rules":
            write_json(out / name / "rules.json", read_json(source / name / "rules.json"))
        else:
            _copy_tagger(source / name, out / name, onnx)
    write_json(out / deidentifier.DESCRIPTION, description, indent=None)
    if (source / PROFILE).is_file():
        shutil.copyfile(source / PROFILE, out / PROFILE)


def _copy_gazetteer(source: Path, out: Path) -> None:
    """Copy a gazetteer without the hospital's own lists."""
    gazetteer = Gazetteer.load(source)
    public_gazetteer = gazetteer.without_hospital_lists()
    public_gazetteer.save(out)
    if num_dropped := len(gazetteer.entries) - len(public_gazetteer.entries):
        warn(
            f"{num_dropped:,} entries of the hospital's own lists are not exported. "
            "To use them, pass --names, --places or --hospitals again."
        )


def _copy_tagger(source: Path, out: Path, onnx: bool) -> None:
    tagger_kind = read_json(source / tagger.DESCRIPTION).get("kind", "")
    _check_stores_no_note_text(tagger_kind, source)
    out.mkdir(exist_ok=True)
    names: tuple[str, ...] = _ALLOWED_TAGGER_FILES
    if onnx and tagger_kind == "transformer":
        # Imported here because it needs the `onnx` extra.
        from tagging.models.quantised import QuantisedTokenClassifier

        loaded = tagger.Tagger.load(source)
        assert isinstance(loaded.model, TransformerTokenClassifier)
        loaded.model = QuantisedTokenClassifier.from_model(loaded.model)
        loaded.save(out)
        names = ()
    for name in names:
        if (source / name).is_dir():
            shutil.copytree(source / name, out / name, ignore=_disallowed_names)
        elif (source / name).is_file():
            shutil.copyfile(source / name, out / name)
    if tagger_kind in ("transformer", "onnx") and not (out / LINEAGE_FILE).is_file():
        # A tagger of the first release does not say which checkpoint it started from.
        Lineage(base_model="this tagger", is_traced=False).save(out)


def _disallowed_names(_folder: str, names: list[str]) -> set[str]:
    return set(names) - set(_ALLOWED_TAGGER_FILES)


def _check_stores_no_note_text(kind: str, source: Path) -> None:
    if kind in _STORED_NOTE_TEXT:
        raise UserError(
            f"{source} stores {_STORED_NOTE_TEXT[kind]} as plain text, so it is not safe to share. "
            f"Export a model that does not use {kind}."
        )


def _remove_local_paths(folder: Path) -> None:
    for path in folder.rglob("*config.json"):
        config = read_json(path)
        write_json(path, {key: value for key, value in config.items() if not key.endswith(_LOCAL_PATH_KEYS)})


def _write_checksums(folder: Path) -> None:
    """Write the file that `sha256sum -c` reads."""
    lines = []
    for path in files_under(folder):
        with path.open("rb") as stream:
            checksum = hashlib.file_digest(stream, "sha256").hexdigest()
        lines.append(f"{checksum}  {path.relative_to(folder)}\n")
    (folder / _CHECKSUMS).write_text("".join(lines))
