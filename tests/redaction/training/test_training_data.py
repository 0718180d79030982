import bingli
from corpus.document import Document, Span
from corpus.synthetic.generator import generate_notes
from redaction.detection.detectors.rule_book import shipped_rules
from redaction.detection.detectors.rules import RuleDetector
from redaction.detection.findings import Decision
from redaction.training.inputs import FitInputs
from redaction.training.prompt_examples import choose_examples, train_leak_filter
from redaction.training.self_training import confident_passages
from tests.support.files import write_jsonl


def test_the_dev_and_calibration_notes_are_split_off_by_patient(hospitals):
    inputs = FitInputs.read(hospitals / "lakeside-train.jsonl", None, bingli.FitSettings(target_recall=0.5))
    splits = [{note.patient_id for note in notes} for notes in (inputs.train, inputs.dev, inputs.calibration)]
    assert all(splits)
    assert sum(map(len, splits)) == len(set.union(*splits)) == 30


def test_carrier_sentences_with_phi_are_left_out(tmp_path):
    carrier = write_jsonl(tmp_path / "a.jsonl", ["She denies any fever. Call 617-555-0142 today. Lungs are clear."])
    inputs = FitInputs.read(None, None, bingli.FitSettings(carrier=[carrier]))
    assert inputs.language == "en"
    assert inputs.carrier == ["She denies any fever.", "Lungs are clear."]


def test_self_training_leaves_out_a_doubtful_sentence():
    note = Document("", "王芳来诊。高峰已过。李强陪同。")
    decisions = [
        Decision(start, start + 2, "PERSON", vote, {"tagger": vote}, is_hidden=vote >= 0.5)
        for start, vote in [(0, 0.99), (5, 0.3), (10, 0.99)]
    ]
    passages = list(confident_passages(note, decisions))
    assert [passage.text for passage in passages] == ["王芳来诊。", "李强陪同。"]
    assert [passage.spans for passage in passages] == [(Span(0, 2, "PERSON"),)] * 2


def test_the_leak_filter_rejects_a_prompt_example_with_an_unlabelled_name():
    rules = RuleDetector(shipped_rules())
    leak_filter = train_leak_filter(list(generate_notes("en", 150_000, "gate")), rules)
    notes = list(generate_notes("en", 20_000, "other"))
    clean_examples, num_rejected = choose_examples(notes, rules, leak_filter)
    assert len(clean_examples) > num_rejected / 2

    for note in notes:
        note.spans = tuple(span for span in note.spans if span.type != "PERSON")
    examples, _ = choose_examples(notes, rules, leak_filter)
    leaky_examples = set(examples) - set(clean_examples)
    assert len(leaky_examples) < 0.1 * len(clean_examples)
