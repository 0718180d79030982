"""A model's lineage: the base model that it comes from, and every run that has trained it since.

`lineage.json` lies beside the weights and is shared with them, so it holds no note text and no local path.
"""

from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, ValidationError

from runkit.errors import UserError
from runkit.files import check_format, read_json, write_json
from runkit.tables import Table, as_markdown

LINEAGE_FILE = "lineage.json"
# A key of config.json. It shows that there was a lineage, after transformers has saved the model without one.
TRAINED_MARK = "trained_with_bingli"
# The base model of one that starts from random weights.
FROM_SCRATCH = "random weights"
LINEAGE_HEADING = "\n## Lineage\n"
UNTRACED_NOTICE = "An ancestor cannot be traced, so the model may have been trained on notes that are not listed."

_FORMAT_VERSION = 1
_YES_NO = {True: "yes", False: "no", None: "unknown"}


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class TrainingCorpus(_Record):
    """Notes that a run trained on."""

    corpus_fingerprint: str
    # Whether `redact` had replaced their PHI. None if that is not known.
    surrogates: bool | None = None


class TrainingRun(TrainingCorpus):
    """One run of a training command, on its own corpus and on any replayed ones."""

    stage: str
    # Matches a pretraining run with the private record of its patients.
    id: str | None = None
    tokens_seen: int | None = None
    replayed: tuple[TrainingCorpus, ...] = ()


class Lineage(_Record):
    """Where a model comes from. If it is not traced, `base_model` is only the oldest ancestor that is known."""

    base_model: str
    base_fingerprint: str | None = None
    base_is_from_hub: bool = False
    is_traced: bool = True
    runs: tuple[TrainingRun, ...] = ()  # Oldest first.

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        """Return the lineage that is stored in a model's folder, if there is one."""
        path = folder / LINEAGE_FILE
        if not path.is_file():
            return None
        stored = read_json(path)
        check_format(path, stored, _FORMAT_VERSION)
        try:
            return cls.model_validate(stored)
        except ValidationError:
            raise UserError(f"{path} is damaged. Copy the model's folder again.") from None

    @property
    def is_base_model(self) -> bool:
        """Whether there is no sign that bingli has trained the model."""
        return self.is_traced and not self.runs

    def save(self, folder: Path) -> None:
        write_json(folder / LINEAGE_FILE, {"format_version": _FORMAT_VERSION} | self.model_dump(mode="json"))

    def followed_by(self, run: TrainingRun) -> Self:
        return self.model_copy(update={"runs": (*self.runs, run)})

    def corpora(self) -> list[TrainingCorpus]:
        """Return the distinct corpora of all the runs, oldest first."""
        corpora = [corpus for run in self.runs for corpus in (*run.replayed, run)]
        return list({corpus.corpus_fingerprint: corpus for corpus in corpora}.values())

    def card_section(self, title: str = "Lineage") -> str:
        """Return the lineage as a section of a model card."""
        rows = []
        for number, run in enumerate(self.runs, 1):
            tokens_seen = "" if run.tokens_seen is None else f"{run.tokens_seen:,}"
            rows.append([f"{number}: {run.stage}", *_describe_corpus(run), tokens_seen])
            rows += [[f"{number}: replayed", *_describe_corpus(corpus), ""] for corpus in run.replayed]
        if self.is_traced:
            origin = f"Training started from {self.base_model}."
        else:
            origin = f"{UNTRACED_NOTICE} The oldest known ancestor is {self.base_model}."
        if not rows:
            return f"\n## {as_markdown(title)}\n\n{as_markdown(origin)}\n"
        columns = [("", heading) for heading in ("Run", "Corpus fingerprint", "Surrogates", "Tokens seen")]
        return "\n" + Table("lineage", title, origin, columns, rows).markdown()


def lineage_of_vectors(path: Path) -> Lineage:
    """Return the lineage of a text file of vectors. Unless `word2vec` recorded one, their origin is unknown."""
    stored = Lineage.read(path.parent) if path.name == "vectors.txt" else None
    return stored or Lineage(base_model="a file of vectors", is_traced=False)


def _describe_corpus(corpus: TrainingCorpus) -> list[str]:
    return [corpus.corpus_fingerprint, _YES_NO[corpus.surrogates]]
