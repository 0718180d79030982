import json
from copy import copy
from dataclasses import replace

import pytest
import torch

import bingli
from pretrain.lineage import Lineage
from pretrain.modeling.pruning import PrunedShape
from redaction.deidentifier import write_deidentifier
from redaction.detection.ensemble import DetectorEnsemble
from redaction.detection.fusion.voting import Fusion
from redaction.training import distill
from redaction.training.data import TrainingData
from tagging.models.token_classifier import Example
from tagging.training.distillation import StudentTokenClassifier
from tests.support.files import write_jsonl


def test_a_student_works_wherever_its_teacher_does(cli, tmp_path, fitted, hospitals):
    student = tmp_path / "student"
    command = (
        "distill",
        fitted,
        "--out",
        student,
        "--unlabelled",
        hospitals / "lakeside-train.jsonl",
        "--tokens",
        2000,
    )
    assert cli(*command).code == 0
    assert "already complete" in cli(*command).err
    report = json.loads((student / "report.json").read_text())
    assert report["agreement"]["notes"] == "unlabelled" and report["agreement"]["char_recall"] > 0.5
    assert report["speed"]["student_characters_per_second"] > 0

    tagger = bingli.Tagger.load(student / "tagger")
    assert tagger.model.kind == "onnx" and tagger.preprocessing.repairs
    assert [run.stage for run in Lineage.read(student / "tagger").runs] == ["finetune", "finetune", "distill"]
    notes = write_jsonl(tmp_path / "notes.jsonl", ["电话13800000000"])
    exported = bingli.export(student, tmp_path / "exported")
    assert "13800000000" not in bingli.redact([notes], tmp_path / "out.jsonl", exported).read_text()
    assert "CONTACT" in bingli.predict(student, [notes], tmp_path / "predicted.jsonl").read_text()

    assert cli("distill", student, "--out", tmp_path / "again").refused("already in int8")
    assert cli("fit", "--start", student, "--unlabelled", notes, "--out", tmp_path / "more").refused("is in int8")


def test_the_students_loss_follows_the_teachers_soft_labels(fitted):
    teacher = bingli.Tagger.load(fitted / "tagger").model
    text = "患者王芳，血压平稳"
    student = StudentTokenClassifier.from_tagger(teacher, teacher, PrunedShape(1, 0.5, 0.5), [text])
    ((window,),) = student.make_windows([text])
    examples = [Example(window, student.tags.encode([], window.units))]

    def bias_gradient_of_tag_3():
        return torch.autograd.grad(student(examples)[0], student.model.classifier.bias)[0][3]

    before = bias_gradient_of_tag_3()
    teacher.model.classifier.bias.data[3] += 50
    assert bias_gradient_of_tag_3() < before - 0.25 * len(text)
    assert not {*student.parameters()} & {*teacher.parameters()}


@pytest.mark.parametrize("method", ["svm", "majority"])
def test_the_fusion_is_rebuilt_when_the_student_lacks_a_detector(fitted, method, capsys):
    teacher = bingli.Deidentifier.load(fitted)
    tagger = teacher.ensemble.detectors["tagger"]
    teacher.ensemble = DetectorEnsemble(teacher.ensemble.detectors | {"tagger-2": copy(tagger)})
    teacher.resolver = replace(teacher.resolver, fusion=Fusion(method, list(teacher.ensemble.detectors)))
    ensemble = distill._student_ensemble(teacher, tagger)
    assert "no tagger-2 detector" in capsys.readouterr().err
    resolver = distill._student_resolver(teacher, ensemble, TrainingData(bingli.FitSettings(generated=1_000), "zh"))
    assert (resolver.fusion.method, resolver.fusion.detectors) == (method, ["tagger", "rules", "gazetteer"])


def test_a_teacher_without_a_tagger_and_an_output_over_the_teacher_are_refused(cli, tmp_path, fitted, masker):
    write_deidentifier(tmp_path / "rules", masker.ensemble, masker.resolver, ["zh"])
    assert cli("distill", tmp_path / "rules", "--out", tmp_path / "out").refused("has no tagger")
    assert cli("distill", fitted, "--out", fitted).refused("is an input")
    assert cli("distill", fitted, "--out", fitted / "small").refused("inside the teacher")
