"""The report's tables about the data sets and the errors, built from `results.json`.

A table's name is also the name of its CSV file, and its column headings are that file's header.
"""

from collections.abc import Iterator

from runkit.tables import Table
from tagging.analysis.errors import NO_SPAN
from tagging.benchmark.formatting import Results, format_count, format_percent, ungrouped_columns

_PAIR_KINDS = ("correct", "wrong edges", "wrong type", "missed", "spurious")
_SCRIPTS = ("chinese", "latin", "other")
_TOKENIZERS = ("stock", "mended")


def build_analysis_tables(results: Results) -> list[Table]:
    """Return the tables in the order of `report.md`. A table that does not apply has no rows."""
    return [
        _data_table(results),
        _shift_table(results),
        _error_kinds_table(results),
        _unknown_tokens_table(results),
        *_confusion_tables(results),
    ]


def _data_table(results: Results) -> Table:
    datasets = results["data"].values()
    lines = []
    for key in ("patients", "notes", "sentences", "characters"):
        lines.append([key.title(), *(format_count(dataset[key]) for dataset in datasets)])
    types = dict.fromkeys(span_type for dataset in datasets for span_type in dataset["mentions"])
    for span_type in types:
        lines.append([span_type, *(format_count(dataset["mentions"].get(span_type, 0)) for dataset in datasets)])
    unseen_mentions = [format_percent(dataset["unseen_mentions"]) for dataset in datasets]
    lines.append(["Mentions not in training (%)", *unseen_mentions])
    shared_notes = [format_count(dataset["notes_shared_with_training"]) for dataset in datasets]
    lines.append(["Notes whose patient or text is in training", *shared_notes])

    # Test sets are grouped under "within-hospital" and "cross-hospital".
    columns = ungrouped_columns("") + [(results["tests"].get(name, ""), name) for name in results["data"]]
    return Table("data", "The data", "A note without a patient id counts as a separate patient.", columns, lines)


def _shift_table(results: Results) -> Table:
    analysis = results["analysis"]
    note = (
        f"Measured with {analysis['row']}. ACS is the mean cosine similarity of each test note to its nearest training "
        "note. FAR95 is the false alarm rate: the share of dev notes that are flagged when a threshold on the tagger's "
        "uncertainty flags 95% of the test notes. Near 95, the test set cannot be told apart from the dev set. For "
        "both figures, lower means farther from the training notes."
    )
    lines = [
        [name, format_percent(shift["acs"]), format_percent(shift["far95"])]
        for name, shift in analysis["shift"].items()
    ]
    columns = ungrouped_columns("Test set", "ACS", "FAR95")
    return Table("shift", "Distance from the training notes", note, columns, lines)


def _error_kinds_table(results: Results) -> Table:
    analysis = results["analysis"]
    note = f"The number of spans, for {analysis['row']} with seed {analysis['seed']}."
    columns = ungrouped_columns("Test set", *(kind.capitalize() for kind in _PAIR_KINDS))
    lines = [
        [name, *(format_count(counts.get(kind, 0)) for kind in _PAIR_KINDS)]
        for name, counts in analysis["kinds"].items()
    ]
    return Table("kinds", "Kinds of error", note, columns, lines)


def _unknown_tokens_table(results: Results) -> Table:
    note = (
        "The percentage of tokens that are [UNK], with the checkpoint's original tokenizer (stock) and after bingli's "
        "fixes to it (mended)."
    )
    rate_columns = [(tokenizer, script) for tokenizer in _TOKENIZERS for script in _SCRIPTS]
    lines = []
    for model, rates in results["unknown_tokens"].items():
        for dataset in results["data"]:
            percentages = [f"{100 * rates[tokenizer][dataset][script]:.2f}" for tokenizer, script in rate_columns]
            lines.append([model, dataset, *percentages])
    columns = ungrouped_columns("Model", "Set")
    columns += [(tokenizer.title(), script.title()) for tokenizer, script in rate_columns]
    return Table("unknown", "Unknown tokens by script", note, columns, lines, labels=2)


def _confusion_tables(results: Results) -> Iterator[Table]:
    note = "Rows are labelled types and columns are predicted types. Two spans are paired if they overlap."
    for number, (name, matrix) in enumerate(results["analysis"]["confusion"].items(), start=1):
        predicted_types = {span_type for counts in matrix.values() for span_type in counts}
        types = sorted((matrix.keys() | predicted_types) - {NO_SPAN})
        types.append(NO_SPAN)
        lines = []
        for gold_type in types:
            counts = matrix.get(gold_type, {})
            lines.append([gold_type, *(str(counts.get(predicted_type, "")) for predicted_type in types)])
        yield Table(f"confusion-{number}", f"Confusion matrix for {name}", note, ungrouped_columns("", *types), lines)
