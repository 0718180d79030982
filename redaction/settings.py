"""The settings of `fit`, `distill`, `redact`, `serve` and `survey`."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from corpus.hf_basics import NotesPaths, OptionalNotesPath
from corpus.settings import AnnotationSettings, FileSettings, ReadSettings
from runkit.plugins import DETECTORS, plugin_names
from runkit.settings import Settings

# The detectors that need no training and no model.
RULE_DETECTORS = ("rules", "gazetteer")
BUILT_IN_DETECTORS = (*RULE_DETECTORS, "tagger", "bilstm", "seq2seq")

FusionName = Literal["svm", "majority", "union"]
OptionalComponent = Literal["generator", "restyling", "consistency", "boundaries"]


class ListSettings(Settings):
    """The hospital's own rules and lists. `fit` stores them, and `redact` and `serve` can add to them."""

    rules: list[Path] = Field(default=[], description="A YAML file of extra rules, and of terms that are not PHI.")
    names: list[Path] = Field(default=[], description="A text file or table that lists staff or patient names.")
    places: list[Path] = Field(default=[], description="A text file or table that lists places, employers or schools.")
    hospitals: list[Path] = Field(default=[], description="A text file or table that lists hospitals and clinics.")

    def list_files(self) -> list[Path]:
        """Return the paths of all the rule files and lists."""
        return [*self.rules, *self.names, *self.places, *self.hospitals]


class FitSettings(ListSettings, AnnotationSettings):
    """The settings of `fit`. Each field is a flag of `bingli fit`, and an invalid value raises `ValueError`.

    Example:
        >>> bingli.FitSettings(language="en", names=["staff.csv"], target_recall=0.95)
    """

    language: Literal["auto", "zh", "en"] = Field(
        default="auto",
        description="The notes' language. zh covers Simplified, Traditional and mixed-in English. "
        "auto detects it from the notes, and is zh if there are none.",
    )
    detectors: list[str] = Field(
        default=["rules", "gazetteer", "tagger"],
        min_length=1,
        description=f"A detector to use: {', '.join(BUILT_IN_DETECTORS)} or an installed plug-in. "
        "Repeat the flag for several.",
    )
    tagger: list[Path] = Field(default=[], description="A tagger from `finetune`, to use as an extra detector.")
    fusion: FusionName = Field(default="svm", description="How to combine the detectors' votes into a decision.")
    model: str | None = Field(
        default=None,
        description="The tagger's encoder. The default is bert-base-chinese, or roberta-base for English.",
    )
    layers: int | None = Field(default=None, ge=1, description="Keep only the encoder's first N layers.")
    seq2seq_model: str = Field(default="google-t5/t5-small", description="The seq2seq detector's model.")
    generated: int = Field(
        default=250_000,
        ge=1_000,
        description="How many characters of synthetic notes to train on. English uses three times as many.",
    )
    epochs: int | None = Field(
        default=None, ge=1, description="Passes over the labelled notes. The default is 2 to 8, more for fewer notes."
    )
    carrier: NotesPaths = Field(default=[], description="Clinical text without PHI, to insert synthetic PHI into.")
    unlabelled: NotesPaths = Field(
        default=[], description="Unlabelled notes from the target hospital. The tagger adapts to them by self-training."
    )
    text_field: list[str] = Field(default=[], description="The field that holds the text in --carrier or --unlabelled.")
    start: Path | None = Field(
        default=None, description="Continue from this de-identifier's trained detectors, instead of training new ones."
    )
    target_recall: float | None = Field(
        default=None,
        gt=0,
        lt=1,
        description="The share of a patient's PHI characters to hide on average, such as 0.95.",
    )
    calibration: OptionalNotesPath = Field(
        default=None, description="Labelled notes used only for --target-recall. The default is half of --dev."
    )
    without: list[OptionalComponent] = Field(
        default=[], description="A component to turn off. Repeat the flag for several."
    )
    seed: int = Field(default=0, ge=0, lt=1 << 32, description="The random seed.")
    precision: Literal["auto", "fp32", "bf16", "fp16"] = Field(
        default="auto", description="The training precision. auto is bf16 on a GPU or CPU with hardware support for it."
    )
    allow_pickle: bool = Field(default=False, description="Accept a model that has only pytorch_model.bin.")

    # Files and models are compared by their contents, as inputs of the stage, so their paths may change.
    runtime_fields = AnnotationSettings.runtime_fields | {
        *("rules", "names", "places", "hospitals", "tagger", "carrier", "unlabelled", "start", "calibration"),
        *("model", "seq2seq_model", "precision", "allow_pickle"),
    }

    @field_validator("detectors")
    @classmethod
    def _check_detectors_exist(cls, kinds: list[str]) -> list[str]:
        for kind in kinds:
            if kind not in BUILT_IN_DETECTORS and kind not in plugin_names(DETECTORS):
                known = ", ".join([*BUILT_IN_DETECTORS, *plugin_names(DETECTORS)])
                raise ValueError(f"there is no detector '{kind}'. Choose from {known}, or install its plug-in")
        return kinds

    @field_validator("detectors", "without")
    @classmethod
    def _sort_and_deduplicate(cls, names: list[str]) -> list[str]:
        return sorted(set(names))

    @model_validator(mode="after")
    def _check_calibration_has_target(self) -> Self:
        if self.calibration and not self.target_recall:
            raise ValueError("--calibration needs a --target-recall")
        return self


class DistillSettings(FileSettings):
    """The settings of `distill`. Each field is a flag of `bingli distill`, and an invalid value raises `ValueError`.

    Example:
        >>> bingli.DistillSettings(unlabelled=["notes"])
    """

    unlabelled: NotesPaths = Field(
        default=[], description="Notes like those that the student will read. It learns what the teacher finds in them."
    )
    text_field: list[str] = Field(default=[], description="The field that holds the text in --unlabelled.")
    tokens: int = Field(
        default=700_000, ge=2_000, description="About how many tokens to train on. Time grows in proportion."
    )
    seed: int = Field(default=0, ge=0, lt=1 << 32, description="The random seed.")
    precision: Literal["auto", "fp32", "bf16", "fp16"] = Field(
        default="auto", description="The training precision. auto is bf16 on a GPU or CPU with hardware support for it."
    )

    runtime_fields = frozenset({"unlabelled", "text_field", "encoding", "precision"})


class RewriteSettings(ListSettings):
    """How a `Deidentifier` rewrites PHI. Each field is a flag of `bingli redact`; an invalid one raises `ValueError`.

    Example:
        >>> bingli.RewriteSettings(mode="surrogate", key_file="secret.key", keep=["AGE"])
    """

    mode: Literal["mask", "surrogate"] = Field(
        default="mask", description="Replace PHI with a mask such as [PERSON], or with a realistic synthetic value."
    )
    key_file: Path | None = Field(
        default=None,
        description="The secret key that surrogates and new ids are derived from. It is created if it is missing.",
    )
    date_order: Literal["auto", "mdy", "dmy"] = Field(
        default="auto",
        description="How to read a date such as 05/03/2023. auto follows the note's other dates, else mdy in English.",
    )
    keep: list[str] = Field(
        default=[], description="A PHI type to leave unchanged, such as AGE, or YEAR. Ages over 89 are always hidden."
    )
    shift_ages: bool = Field(
        default=False,
        description="With surrogates, also change ages under 90. A birth date in the notes still gives the true age.",
    )

    @model_validator(mode="after")
    def _check_ages_have_surrogates(self) -> Self:
        if self.shift_ages and self.mode != "surrogate":
            raise ValueError("--shift-ages needs --mode surrogate")
        return self


class RedactSettings(RewriteSettings, ReadSettings):
    """The settings of `redact`. Each field is a flag of `bingli redact`, and an invalid value raises `ValueError`.

    Example:
        >>> bingli.RedactSettings(mode="surrogate", key_file="secret.key", review="review.html")
    """

    also_field: list[str] = Field(
        default=[], description="A column or key whose whole value is hidden, such as a note id."
    )
    keep_field: list[str] = Field(
        default=[], description="A column or key to copy unchanged and unchecked, such as 入院日期."
    )
    keep_file_names: bool = Field(
        default=False, description="Copy the names of files, folders and archive members unchanged and unchecked."
    )
    keep_pictures: bool = Field(
        default=False, description="Copy the pictures in Word, Excel and HTML files. bingli cannot check them for PHI."
    )
    workers: int | None = Field(
        default=None, ge=1, description="Number of processes, each with one core. Default: one per GPU or per core."
    )
    log: Path | None = Field(default=None, description="Where to write the audit log. The default is OUT.audit.jsonl.")
    review: Path | None = Field(
        default=None, description="Write an HTML page of the least certain spans here. It contains PHI."
    )
    corrections: Path | None = Field(
        default=None, description="Write the notes and their spans here, for manual correction. They contain PHI."
    )
    corrections_format: Literal["brat", "doccano"] = Field(default="brat", description="The format of --corrections.")

    @model_validator(mode="after")
    def _check_no_field_is_hidden_and_kept(self) -> Self:
        if both := sorted(set(self.also_field) & set(self.keep_field)):
            raise ValueError(f"'{both[0]}' is named by both --also-field and --keep-field")
        return self

    # If a file were split into several notes, one patient's dates would be shifted by several different offsets.
    keeps_small_files_whole = True


class ServeSettings(RewriteSettings):
    """The settings of `serve`."""

    host: str = Field(
        default="127.0.0.1", description="The address to listen on. Any address other than loopback needs a token."
    )
    port: int = Field(default=8000, ge=0, lt=1 << 16, description="The port to listen on. 0 chooses a free port.")
    token_file: Path | None = Field(
        default=None, description="A file that holds the bearer token. Alternatively, set BINGLI_TOKEN."
    )
    max_bytes: int = Field(default=5_000_000, ge=1, description="The maximum size of a request, in bytes.")
    log: Path | None = Field(default=None, description="Append the audit log to this file.")


class SurveySettings(ReadSettings):
    """The settings of `survey`."""

    text_unit: Literal["auto", "file", "block", "line"] = Field(
        default="file", description="What counts as one note in a .txt file. Blocks are separated by blank lines."
    )
    pick: int = Field(default=20, ge=1, description="How many notes to pick for labelling.")
    to: Literal["brat", "doccano"] = Field(default="brat", description="The format of the picked notes.")
    sample: int = Field(default=2_000, ge=1, description="Survey at most this many notes, sampled at random.")
