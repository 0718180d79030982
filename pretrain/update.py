"""What one pretraining run adds to the lineage and the history of the model that it starts from."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pretrain.ancestry import history_of, lineage_of
from pretrain.data.split import Split
from pretrain.history import Cohort, History, TokenSource
from pretrain.lineage import Lineage, TrainingCorpus, TrainingRun
from pretrain.settings import PretrainSettings
from pretrain.training.inputs import PretrainInputs
from runkit.progress import warn
from tokenization.shards import TokenStore


@dataclass(frozen=True)
class Update:
    """A run, as the next link in its model's ancestry."""

    run_id: str
    # It ends with this run.
    lineage: Lineage
    earlier_history: History
    # The replayed tokens, and last the run's own.
    stores: list[TokenStore]

    @classmethod
    def of(cls, inputs: PretrainInputs, settings: PretrainSettings, run_id: str) -> Self:
        replayed = [other.store for other in inputs.replay] if settings.replay_share else []
        run = TrainingRun(
            stage="pretrain",
            id=run_id,
            corpus_fingerprint=inputs.store.corpus_fingerprint,
            surrogates=inputs.store.has_surrogates,
            replayed=tuple(map(_describe_corpus, replayed)),
        )
        lineage = lineage_of(inputs.base_model).followed_by(run)
        return cls(run_id, lineage, history_of(inputs.base_model), [*replayed, inputs.store])

    def history(self, split: Split) -> History:
        """Return the history up to and including this run."""
        sources = tuple(map(TokenSource.of, self.stores))
        *replayed, own = self.stores
        cohorts = [
            Cohort(store.corpus_fingerprint, np.unique(store.groups[pieces]), is_replayed=True)
            for store, pieces in zip(replayed, split.replay_train, strict=False)
        ]
        cohorts.append(Cohort(own.corpus_fingerprint, np.unique(own.groups[split.train])))
        return self.earlier_history | History(frozenset([self.run_id]), sources, split.patients, tuple(cohorts))

    def warn_about_risks(self) -> None:
        """Warn if a patient who was held out earlier might be trained on now, or if replay undoes surrogates."""
        earlier_ids = {run.id for run in self.lineage.runs[:-1] if run.stage == "pretrain"}
        if not self.lineage.is_traced or not earlier_ids <= self.earlier_history.run_ids:
            warn(
                "the patients of this model's earlier runs are not all known, so those who were held out may be "
                "trained on now. To avoid that, give the previous run's own folder as --model, and not a copy."
            )
        keys = {source.surrogate_key for source in self.earlier_history.sources} - {None}
        own_key = self.stores[-1].surrogate_key
        if keys and own_key is not None and own_key not in keys:
            warn(
                "these notes and the earlier ones were not de-identified with the same key, so their patients cannot "
                "be matched. Those who were held out may be trained on now."
            )
        for store in self.stores[:-1]:
            if own_key and not store.has_surrogates:
                warn(f"the new notes are de-identified, but the replayed {store.folder} is not, so its PHI is learned")


def _describe_corpus(store: TokenStore) -> TrainingCorpus:
    return TrainingCorpus(corpus_fingerprint=store.corpus_fingerprint, surrogates=store.has_surrogates)
