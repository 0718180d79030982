"""Overtrain one model on raw made-up notes and one on their surrogates. Compare their audits, losses and F1 scores.

python -m perf.memorisation DEIDENTIFIER HOSPITALS --out DIR
"""

import json
from pathlib import Path

import cyclopts
import yaml

import bingli
from bingli.sharing.probes import ProbeBuilder, score_probes
from bingli.sharing.report import build_tables
from bingli.sharing.scoring import load_masked_lm
from corpus.document import Document
from corpus.surrogates import Surrogates
from corpus.synthetic.generator import wording_files
from pretrain.settings import EncoderSettings
from runkit.files import read_json
from tokenization.hub import find_model
from tokenization.vocabulary import load_tokenizer

_NOTE = "姓名：{person}，住院号：{1-9}{#7}。因{symptom}{span_of_time}入住{dept}，诊断{disease}，予{drug}。{course}"
_NUM_PATIENTS = 200
_NUM_NEW_NOTES = 100
_MAX_LENGTH = 128
_RECIPE = {
    "notes": "notes.jsonl",
    "layers": 2,
    "canaries": [1, 4],
    "corpus": {"without": ["template"]},
    "tokenize": {"max_length": _MAX_LENGTH},
    "pretrain": {
        "batch_size": 4,
        "max_steps": 700,
        "learning_rate": 4e-4,
        "dropout": 0,
        "mask_rate": 0.3,
        "heldout_share": 0.4,
    },
    "finetune": {"epochs": 3, "learning_rate": 2e-4, "head_learning_rate": 3e-3},
}


def main(deidentifier: Path, hospitals: Path, /, *, out: Path, only: str | None = None) -> None:
    """Run the recipe twice and print the results.

    Args:
        deidentifier: The --out of `fit`, which writes the surrogates.
        hospitals: The folder with east-train.jsonl, east-dev.jsonl and east-test.jsonl.
        out: The folder for the notes, the recipes and the runs.
        only: Do only the "raw" run or only the "surrogates" run.
    """
    grammar = Surrogates("zh_CN", 0, wording_files("zh_CN")).grammar
    training_texts = [grammar.text(_NOTE) for _ in range(_NUM_PATIENTS)]
    new_texts = [grammar.text(_NOTE) for _ in range(_NUM_NEW_NOTES)]
    out.mkdir(parents=True, exist_ok=True)
    lines = [json.dumps({"patient_id": f"p{index}", "text": text}) + "\n" for index, text in enumerate(training_texts)]
    (out / "notes.jsonl").write_text("".join(lines))
    labels = {
        "train": str(hospitals.resolve() / "east-train.jsonl"),
        "dev": str(hospitals.resolve() / "east-dev.jsonl"),
        "within": str(hospitals.resolve() / "east-test.jsonl"),
    }

    for name, surrogates in (("raw", False), ("surrogates", str(deidentifier.resolve()))):
        if only not in (None, name):
            continue
        recipe = out / f"{name}.yaml"
        recipe.write_text(yaml.safe_dump(_RECIPE | {"labels": labels, "surrogates": surrogates}))
        _print_results(name, bingli.run_recipe(recipe, out / name), new_texts)


def _print_results(name: str, run: Path, new_texts: list[str]) -> None:
    report = read_json(bingli.audit(run) / "audit.json")
    print(f"# {name}: {report['summary']}")
    for table in build_tables(report):
        print(table.markdown())
    # The two runs hold out different patients, so their own held-out losses cannot be compared.
    print(f"loss on the same {len(new_texts)} new notes: {_masked_loss(run, new_texts):.3f}")
    f1_by_tagger = {}
    for tagger, scores_by_test in read_json(run / "results.json")["scores"].items():
        scores = scores_by_test["east-test"]
        f1_by_tagger[tagger] = (scores["f1"], scores["intervals"]["f1"])
    print(f1_by_tagger)


def _masked_loss(run: Path, texts: list[str]) -> float:
    model = find_model(run / "pretrain")
    tokenizer = load_tokenizer(model.path)
    builder = ProbeBuilder(tokenizer, _MAX_LENGTH)
    probes = [probe for text in texts for probe in builder.loss_probes(Document("", text))]
    scores = score_probes(load_masked_lm(model, tokenizer, EncoderSettings())[0], probes, "loss")
    total_log_prob = sum(candidate_scores[0] for candidate_scores in scores)
    return -total_log_prob / sum(len(probe.output_positions) for probe in probes)


if __name__ == "__main__":
    cyclopts.run(main)
