"""The folds of `check-labels`."""

from tagging.analysis.label_check import check_labels
from tagging.settings import LabelCheckSettings
from tagging.training.plan import TrainingPlan
from tests.support.files import write_jsonl
from tests.support.labelled import made_up


def test_each_patient_is_left_out_of_exactly_one_training(tmp_path, monkeypatch):
    notes = [note | {"patient_id": f"p{index % 6}"} for index, note in enumerate(made_up(0, 12))]
    all_patients = {note["patient_id"] for note in notes}
    left_out = []
    train = TrainingPlan.train

    def record_and_train(plan, train_notes, dev_notes, scratch):
        left_out.extend(all_patients - {note.patient_id for note in (*train_notes, *dev_notes)})
        return train(plan, train_notes, dev_notes, scratch)

    monkeypatch.setattr(TrainingPlan, "train", record_and_train)
    settings = LabelCheckSettings(folds=3, epochs=1, hidden_size=8)
    check_labels([write_jsonl(tmp_path / "notes.jsonl", notes)], tmp_path / "out", "cnn", settings)
    assert sorted(left_out) == sorted(all_patients)
