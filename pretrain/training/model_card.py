"""Write the model card. It is shared with the model, so it holds no note text and no local path."""

from typing import Any

from pretrain.lineage import Lineage
from pretrain.settings import PretrainSettings

CARD_TAGS = "tags: [bingli, clinical]"
TRIMMED_NOTICE = "The vocabulary was trimmed, so it shows which of the base model's tokens occur in the notes."


def model_card(report: dict[str, Any], settings: PretrainSettings, lineage: Lineage) -> str:
    """Return the text of the model's README.md."""
    before, after = report["heldout"]["before"], report["heldout"]["after"]
    values = settings.result_fields()
    if not settings.replay:
        del values["replay_share"]
    vocabulary_notice = f"\n{TRIMMED_NOTICE}" if report["trimmed_vocabulary"] else ""
    return f"""\
---
library_name: transformers
pipeline_tag: fill-mask
{CARD_TAGS}
---

# {lineage.base_model}, adapted to clinical notes

Continued masked-language-model pretraining with bingli, with whole-word, dynamic masking.

**A model can memorise its training notes.** Guard it as you guard them, unless they were de-identified first.\
{vocabulary_notice}

| | |
|---|---|
| Base model | {lineage.base_model} |
| Corpus fingerprint | `{report["corpus_fingerprint"]}` |
| Training | {report["steps"]:,} steps, {report["tokens"]:,} tokens, inputs of up to {report["max_length"]} |
{lineage.card_section()}
## Held-out masked tokens

{after["masked_tokens"]:,} tokens with fixed masks, from notes (and patients, where known) left out of training.

| | Loss | Accuracy |
|---|---|---|
| Before | {before["loss"]:.4f} | {before["accuracy"]:.2%} |
| After | {after["loss"]:.4f} | {after["accuracy"]:.2%} |

## Settings

{settings_table(values)}
"""


def settings_table(values: dict[str, Any]) -> str:
    rows = [f"| `{name}` | {value} |" for name, value in values.items() if value is not None]
    return "\n".join(["| Setting | Value |", "|---|---|", *rows])
