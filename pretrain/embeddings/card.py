"""Write an embedder's model card. It is shared with the model, so it holds no note text and no local path."""

from pretrain.embeddings.settings import EmbedderSettings
from pretrain.lineage import Lineage
from pretrain.training.model_card import CARD_TAGS, settings_table


def embedder_card(lineage: Lineage, settings: EmbedderSettings) -> str:
    """Return the text of the embedder's README.md."""
    return f"""\
---
library_name: sentence-transformers
pipeline_tag: sentence-similarity
{CARD_TAGS}
---

# An embedder of clinical notes, from {lineage.base_model}

Trained with bingli on pairs of passages from unlabelled notes. Use it with `bingli embed` or sentence-transformers.

**A model can memorise its training notes, and embeddings of raw notes are patient data.** Guard both as you guard
the notes, unless they were de-identified first.
{lineage.card_section()}
## Settings

{settings_table(settings.result_fields())}
"""
