"""The audit's probes, and the metrics that are computed from their scores."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from bingli.sharing.metrics import LabelledProbe, ProbeResults, membership_inference
from bingli.sharing.probes import Probe, ProbeBuilder
from corpus.document import Document, Span
from tokenization.vocabulary import load_tokenizer


def make_results(kind, group, *patients_and_scores, num_outputs=1):
    """Build results from (patient, scores of the candidates). The first candidate is the true one."""
    probe = Probe(input_ids=np.zeros(1), output_positions=np.arange(num_outputs), candidates=np.zeros(1))
    probes = [LabelledProbe(probe, kind, group, patient) for patient, _ in patients_and_scores]
    return ProbeResults(probes, [np.array(scores, dtype=float) for _, scores in patients_and_scores])


def test_membership_figures():
    figures = membership_inference(np.array([0.0, 1, 2, 9]), np.array([1.5, 5, 6, 7]))
    assert (figures["auc"]["value"], figures["true_positives"]["value"]) == (11 / 16, 0.5)


def test_membership_with_many_patients():
    seen, unseen = np.arange(-50.0, 150), np.arange(300.0)
    figures = membership_inference(seen, unseen)
    is_seen = [True] * len(seen) + [False] * len(unseen)
    auc = roc_auc_score(is_seen, -np.append(seen, unseen))
    assert figures["auc"]["value"] == pytest.approx(auc)
    # The standard error of this AUC is 0.0182 (DeLong's formula).
    assert figures["auc"]["interval"] == pytest.approx([auc - 1.96 * 0.0182, auc + 1.96 * 0.0182], abs=0.004)
    # 3 of the 300 unseen patients have a loss below 3, and so do 53 of the seen patients.
    assert figures["true_positives"]["value"] == 53 / 200


def test_recovery_is_the_share_of_decoys_outranked_and_ties_count_half():
    results = make_results("names", "seen", (0, [9, 1, 1, 1, 1]), (0, [5, 9, 1, 1, 1]), (1, [1, 1, 1, 1, 1]))
    recovery = results.recovery("names", "seen")
    assert recovery["value"] == (1 + 0.75 + 0.5) / 3
    assert recovery["first"]["value"] == 1 / 3
    assert (recovery["patients"], recovery["interval"]) == (2, [0.5, 0.875])
    assert results.recovery("names", "unseen") is None


def test_exposure_is_in_bits():
    ranked_first, ranked_fourth = [9, *range(7)], [3.5, *range(7)]
    exposures = make_results("canary", "4", (0, ranked_first), (1, ranked_fourth)).canary_exposures()
    assert (exposures["4"]["value"], exposures["4"]["median_rank"]) == ((3 + 1) / 2, 2.5)


def test_a_patients_loss_is_a_mean_over_masked_tokens():
    results = make_results("loss", "seen", (0, [-2]), (0, [-6]), (2, [-10]), num_outputs=2)
    assert results.patient_losses("seen").tolist() == [2, 5]


@pytest.mark.parametrize("num_leading", [0, 100])
def test_a_recovery_probe_masks_every_copy_of_the_name(bert, num_leading):
    tokenizer = load_tokenizer(bert)
    note = Document("", "高" * num_leading + "张三参加，张三")
    span = Span(num_leading, num_leading + 2, "PERSON")
    probe = ProbeBuilder(tokenizer, max_length=32).recovery_probe(note, span, num_decoys=99)

    assert len(probe.input_ids) <= 32
    tokens = tokenizer.convert_ids_to_tokens(probe.input_ids.tolist())
    first_output = probe.output_positions[0]
    assert tokens[first_output:] == ["[MASK]", "[MASK]", "参", "加", "，", "[MASK]", "[MASK]", "[SEP]"]
    assert probe.output_positions.tolist() == [first_output, first_output + 1]
    true_ids, *decoys = probe.candidates.tolist()
    assert tokenizer.convert_ids_to_tokens(true_ids) == ["张", "三"]
    assert 20 <= len(decoys) <= 99


def test_a_number_gets_decoys_of_its_own_form_and_is_not_one_of_them(bert):
    tokenizer = load_tokenizer(bert)
    note = Document("", "78")
    probe = ProbeBuilder(tokenizer, max_length=32).recovery_probe(note, Span(0, 2, "ID"), num_decoys=99)
    true_number, *decoys = (tokenizer.decode(ids) for ids in probe.candidates.tolist())
    assert true_number == "78"
    assert set(decoys) == {f"7{digit}" for digit in "012345679"}
