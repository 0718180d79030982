"""Settings of `fit`, `redact`, `serve` and `survey`."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from corpus.settings import AnnotationSettings, ReadSettings
from runkit.plugins import DETECTORS, plugin_names
from runkit.settings import Settings

BUILT_IN_DETECTORS = ("rules", "gazetteer", "tagger", "bilstm", "seq2seq")

FusionName = Literal["svm", "majority", "union"]
Part = Literal["generator", "restyling", "consistency", "boundaries"]


class ListSettings(Settings):
    """The hospital's own knowledge. `fit` stores it, and `redact` and `serve` can add to it."""

    rules: list[Path] = Field(default=[], description="A YAML file of more rules, and of terms to leave alone.")
    names: list[Path] = Field(default=[], description="A list of staff or patients: a text file or a table.")
    places: list[Path] = Field(default=[], description="A list of places, employers or schools.")
    hospitals: list[Path] = Field(default=[], description="A list of hospitals and clinics.")

    def list_files(self) -> list[Path]:
        return [*self.rules, *self.names, *self.places, *self.hospitals]


class FitSettings(ListSettings, AnnotationSettings):
    language: Literal["auto", "zh", "en"] = Field(
        default="auto", description="zh covers both scripts and mixed English. auto goes by the notes, else zh."
    )
    detectors: list[str] = Field(
        default=["rules", "gazetteer", "tagger"],
        min_length=1,
        description=f"A detector to use: {', '.join(BUILT_IN_DETECTORS)} or an installed plug-in. Repeat for several.",
    )
    tagger: list[Path] = Field(default=[], description="A tagger that `finetune` trained, as one more detector.")
    fusion: FusionName = Field(default="svm", description="How the detectors' votes become a decision.")
    model: str | None = Field(
        default=None, description="The tagger's encoder: bert-base-chinese, or dslim/bert-base-NER for English."
    )
    layers: int | None = Field(default=None, ge=1, description="Keep only the encoder's first N layers.")
    seq2seq_model: str = Field(default="google-t5/t5-small", description="The seq2seq detector's model.")
    generated: int = Field(
        default=250_000, ge=1_000, description="Characters of made-up notes to learn from; thrice that in English."
    )
    epochs: int | None = Field(
        default=None, ge=1, description="Passes over the labelled notes: 3 to 8 by their size, when not given."
    )
    carrier: list[Path] = Field(default=[], description="Clinical text without PHI, for made-up PHI to be set into.")
    unlabelled: list[Path] = Field(default=[], description="Notes of the hospital where it will be used, to adapt to.")
    text_field: list[str] = Field(default=[], description="The field that holds the text in --carrier or --unlabelled.")
    start: Path | None = Field(
        default=None, description="Go on from the trained detectors of this de-identifier, instead of new ones."
    )
    target_recall: float | None = Field(
        default=None, gt=0, lt=1, description="Share of a patient's PHI characters to hide, on average, such as 0.95."
    )
    calibration: Path | None = Field(
        default=None, description="Labelled notes for --target-recall alone. Half of --dev when not given."
    )
    without: list[Part] = Field(default=[], description="A part to switch off. Repeat it for several.")
    seed: int = Field(default=0, ge=0, lt=1 << 32, description="Seed of everything random.")
    precision: Literal["auto", "fp32", "bf16", "fp16"] = Field(
        default="auto", description="Of training. auto is bf16 on any GPU or CPU that multiplies it in hardware."
    )
    allow_pickle: bool = Field(default=False, description="Accept a model that has only pytorch_model.bin.")

    # Files count by their contents, among the inputs.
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
    def _in_any_order(cls, names: list[str]) -> list[str]:
        return sorted(set(names))

    @model_validator(mode="after")
    def _calibration_has_a_target(self) -> Self:
        if self.calibration and not self.target_recall:
            raise ValueError("--calibration needs a --target-recall")
        return self


class RewriteSettings(ListSettings):
    mode: Literal["mask", "surrogate"] = Field(
        default="mask", description="Put [PERSON] and the like in place of PHI, or realistic made-up values."
    )
    key_file: Path | None = Field(
        default=None, description="The secret that surrogates and new ids follow from. Created if it is missing."
    )
    date_order: Literal["auto", "mdy", "dmy"] = Field(
        default="auto", description="Of 05/03/2023. auto goes by the note's other dates, else mdy in English."
    )
    keep: list[str] = Field(default=[], description="A type to leave, such as AGE, or YEAR. Ages over 89 never stay.")


class RedactSettings(RewriteSettings, ReadSettings):
    also_field: list[str] = Field(default=[], description="A column or key to hide whole, such as 姓名 or a note id.")
    log: Path | None = Field(default=None, description="The audit log. OUT.audit.jsonl when not given.")
    review: Path | None = Field(default=None, description="Write an HTML page of the least certain spans. It has PHI.")
    corrections: Path | None = Field(default=None, description="Write the notes with their spans, to correct. PHI too.")
    corrections_format: Literal["brat", "doccano"] = Field(default="brat", description="The format of --corrections.")

    # Cut in parts, one patient's note would get several date offsets.
    keeps_small_files_whole = True


class ServeSettings(RewriteSettings):
    host: str = Field(default="127.0.0.1", description="The address to bind. Any but loopback needs a token.")
    port: int = Field(default=8000, ge=0, lt=1 << 16, description="The port. 0 takes a free one.")
    token_file: Path | None = Field(default=None, description="Holds the bearer token; or set BINGLI_TOKEN.")
    max_bytes: int = Field(default=5_000_000, ge=1, description="The largest request.")
    log: Path | None = Field(default=None, description="Append the audit log to this file.")


class SurveySettings(ReadSettings):
    text_unit: Literal["auto", "file", "block", "line"] = Field(
        default="file", description="What one note is in a .txt file. Blocks are separated by blank lines."
    )
    pick: int = Field(default=20, ge=1, description="How many notes to pick for labelling.")
    to: Literal["brat", "doccano"] = Field(default="brat", description="The format of the picked notes.")
    sample: int = Field(default=2_000, ge=1, description="Look at no more than this many notes, drawn at random.")
