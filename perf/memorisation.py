"""The same overtraining on raw made-up notes and on their surrogates: audit, held-out loss and downstream F1.

python -m perf.memorisation DEIDENTIFIER HOSPITALS --out DIR
"""

import json
from pathlib import Path

import cyclopts
import yaml

import bingli
from bingli.sharing.audit import load_objective
from bingli.sharing.probes import Prober, answer
from bingli.sharing.verdict import tables
from corpus.document import Document
from corpus.surrogates import Surrogates
from corpus.synthetic.generator import wording_files
from pretrain.settings import EncoderSettings
from runkit.files import read_json
from tokenization.hub import find_model
from tokenization.vocabulary import load_tokenizer

_NOTE = "姓名：{person}，住院号：{1-9}{#7}。因{symptom}{span_of_time}入住{dept}，诊断{disease}，予{drug}。{course}"
_RECIPE = {
    "notes": "notes.jsonl",
    "layers": 2,
    "canaries": [1, 4],
    "corpus": {"without": ["template"]},
    "tokenize": {"max_length": 128},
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
    grammar = Surrogates("zh_CN", 0, wording_files("zh_CN")).grammar
    notes, fresh = ([grammar.text(_NOTE) for _ in range(count)] for count in (200, 100))
    out.mkdir(parents=True, exist_ok=True)
    (out / "notes.jsonl").write_text(
        "".join(json.dumps({"patient_id": f"p{at}", "text": text}) + "\n" for at, text in enumerate(notes))
    )
    labels = {part: str(hospitals.resolve() / f"east-{part}.jsonl") for part in ("train", "dev", "test")}
    labels["within"] = labels.pop("test")
    for name, surrogates in (("raw", False), ("surrogates", str(deidentifier.resolve()))):
        if only in (None, name):
            (out / f"{name}.yaml").write_text(yaml.safe_dump(_RECIPE | {"labels": labels, "surrogates": surrogates}))
            run = bingli.run_recipe(out / f"{name}.yaml", out / name)
            report, scores = read_json(bingli.audit(run) / "audit.json"), read_json(run / "results.json")["scores"]
            print(f"# {name}: {report['summary']}", *(table.markdown() for table in tables(report)), sep="\n")
            print(f"loss on the same 100 new notes: {_loss(run, fresh):.3f}")
            print({each: (own["east-test"]["f1"], own["east-test"]["intervals"]["f1"]) for each, own in scores.items()})


def _loss(run: Path, texts: list[str]) -> float:
    """The two runs hold out different patients, so their own figures would not compare."""
    model = find_model(run / "pretrain")
    tokenizer = load_tokenizer(model.path)
    prober = Prober(tokenizer, 128)
    probes = [probe for text in texts for probe in prober.losses(Document("", text))]
    scores = answer(load_objective(model, tokenizer, EncoderSettings()), probes, "loss")
    return -sum(each[0] for each in scores) / sum(len(probe.output_positions) for probe in probes)


if __name__ == "__main__":
    cyclopts.run(main)
