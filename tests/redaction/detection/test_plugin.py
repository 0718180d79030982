import json
import re
import shutil
import sys
import traceback
from types import SimpleNamespace

import numpy as np
import pytest

import bingli
from corpus.document import Document
from redaction.detection.detectors.plugin import PluginDetector
from runkit import plugins
from tests.support.files import read_jsonl, write_jsonl

NOTE = "核对腕带红七，电话13800000000"
MASKED_NOTE = "核对腕带[WRISTBAND]，电话[CONTACT]"


class WristbandDetector:
    def __init__(self, pattern="红[一二三四五六七八九]"):
        self.pattern = pattern

    def find(self, texts):
        return [
            [bingli.Span(*match.span(), "WRISTBAND") for match in re.finditer(self.pattern, text)] for text in texts
        ]

    def save(self, folder):
        (folder / "pattern.txt").write_text(self.pattern, "utf-8")

    @classmethod
    def load(cls, folder):
        return cls((folder / "pattern.txt").read_text("utf-8"))


@pytest.fixture
def install(monkeypatch):
    """Return a function that makes the given classes the only installed detector plug-ins."""

    def install_plugins(classes):
        entries = [
            SimpleNamespace(name=kind, value=kind, load=lambda plugin_class=plugin_class: plugin_class)
            for kind, plugin_class in classes.items()
        ]
        monkeypatch.setattr(plugins, "_entry_points", lambda group: entries if group == plugins.DETECTORS else [])

    install_plugins({"wrist_band": WristbandDetector})
    return install_plugins


def fit_flags(out, *kinds):
    detectors = [part for kind in kinds or ("rules", "wrist_band") for part in ("--detectors", kind)]
    return ("fit", *detectors, "--generated", 2_000, "--out", out)


@pytest.fixture
def folder(install, cli, tmp_path):
    """A de-identifier with the rules and the plug-in."""
    assert cli(*fit_flags(tmp_path / "deid")).code == 0
    return tmp_path / "deid"


def run_find(find, texts=("王芳来诊",)):
    return PluginDetector("wrist_band", SimpleNamespace(find=find)).find([Document("", text) for text in texts])


@pytest.mark.parametrize("fusion", ["svm", "majority", "union"])
def test_what_only_the_plugin_finds_is_hidden_though_no_dev_note_has_it(install, cli, tmp_path, hospitals, fusion):
    dev = hospitals / "lakeside-dev.jsonl"
    assert not re.search(WristbandDetector().pattern, dev.read_text("utf-8"))
    flags = fit_flags(tmp_path, "rules", "gazetteer", "wrist_band")
    assert cli(*flags, "--dev", dev, "--fusion", fusion).code == 0
    deidentifier = bingli.Deidentifier.load(tmp_path)
    assert deidentifier.resolver.fusion.method == fusion
    assert deidentifier.redact("核对腕带红七，红<b>八</b>。") == "核对腕带[WRISTBAND]，[WRISTBAND]</b>。"


def test_a_plugin_can_be_the_only_detector(install, cli, tmp_path):
    assert cli(*fit_flags(tmp_path, "wrist_band")).code == 0
    assert bingli.Deidentifier.load(tmp_path).find(NOTE) == [(4, 6, "WRISTBAND")]


def test_redact_predict_and_survey_use_the_plugin(folder, cli, tmp_path):
    notes = write_jsonl(tmp_path / "notes.jsonl", [NOTE])
    assert cli("redact", notes, "--deidentifier", folder, "--out", tmp_path / "masked.jsonl").code == 0
    assert read_jsonl(tmp_path / "masked.jsonl") == [{"text": MASKED_NOTE}]
    assert read_jsonl(tmp_path / "masked.jsonl.audit.jsonl")[0]["votes"] == {"wrist_band": 1}

    (predicted,) = read_jsonl(bingli.predict(folder, [notes], tmp_path / "predicted.jsonl"))
    assert [entity["type"] for entity in predicted["entities"]] == ["WRISTBAND", "CONTACT"]

    assert cli("survey", folder, notes, "--out", tmp_path / "survey").code == 0
    assert "WRISTBAND" in next((tmp_path / "survey").rglob("*.ann")).read_text("utf-8")


def test_the_saved_state_is_used_by_load_and_by_a_later_fit(folder, cli, tmp_path):
    (folder / "wrist_band/pattern.txt").write_text("核对", "utf-8")
    assert cli(*fit_flags(tmp_path / "later"), "--start", folder).code == 0
    for deidentifier in (folder, tmp_path / "later"):
        assert bingli.Deidentifier.load(deidentifier).redact("核对腕带红七") == "[WRISTBAND]腕带红七"


def test_fit_notices_that_the_plugins_data_has_changed(folder, cli, monkeypatch):
    assert "already complete" in cli(*fit_flags(folder)).err
    monkeypatch.setattr(WristbandDetector.__init__, "__defaults__", ("蓝.",))
    assert cli(*fit_flags(folder)).refused("wrist_band plug-in", "--overwrite")


def test_fit_does_not_write_into_a_folder_of_the_users_with_the_plugins_name(install, cli, tmp_path):
    (tmp_path / "wrist_band").mkdir()
    assert cli(*fit_flags(tmp_path)).refused(tmp_path / "wrist_band")


def test_a_deidentifier_does_not_load_without_its_plugin(folder, install):
    install({})
    with pytest.raises(bingli.UserError, match="'wrist_band', which is not installed"):
        bingli.Deidentifier.load(folder)


def test_a_deidentifier_does_not_load_without_its_plugins_folder(folder, monkeypatch):
    monkeypatch.setattr(WristbandDetector, "load", lambda folder: WristbandDetector())
    shutil.rmtree(folder / "wrist_band")
    with pytest.raises(bingli.UserError, match="wrist_band lacks a file"):
        bingli.Deidentifier.load(folder)


def test_a_detectors_name_cannot_point_outside_the_folder(folder):
    description = json.loads((folder / "deidentifier.json").read_text())
    description["detectors"] = {"../deid/wrist_band": "wrist_band"}
    (folder / "deidentifier.json").write_text(json.dumps(description))
    with pytest.raises(bingli.UserError, match="does not know"):
        bingli.Deidentifier.load(folder)


@pytest.mark.parametrize("kind", ["planted", "planted:Detector", "planted.Detector"])
def test_a_folder_cannot_name_a_module_to_import(folder, monkeypatch, kind):
    (folder / "planted.py").write_text("class Detector: ...")
    monkeypatch.syspath_prepend(folder)
    description = json.loads((folder / "deidentifier.json").read_text())
    description["detectors"]["wrist_band"] = kind
    (folder / "deidentifier.json").write_text(json.dumps(description))
    with pytest.raises(bingli.UserError, match="not installed"):
        bingli.Deidentifier.load(folder)
    assert "planted" not in sys.modules


def test_an_unknown_kind_lists_the_known_ones(install, cli, tmp_path):
    assert cli(*fit_flags(tmp_path, "wristband")).refused("'wristband'", "rules, gazetteer", "wrist_band")
    with pytest.raises(ValueError, match="no detector 'wristband'"):
        bingli.FitSettings(detectors=["wristband"])


@pytest.mark.parametrize("kind", ["rules", "tagger-2", "all", "report.json"])
def test_an_unusable_plugin_name_is_refused(install, cli, tmp_path, kind):
    install({kind: WristbandDetector})
    assert cli(*fit_flags(tmp_path, kind)).refused(f"cannot be named '{kind}'")


@pytest.mark.parametrize(
    ("methods", "cause"),
    [
        ({"save": None}, "has no save()"),
        ({"__init__": lambda self, pattern: None}, "TypeError in its constructor"),
        ({"save": lambda self, folder: 1 / 0}, "ZeroDivisionError in save()"),
        ({"save": lambda self, folder: None}, "FileNotFoundError in load()"),
        ({"load": lambda folder: None}, "did not return a detector"),
    ],
)
def test_a_broken_plugin_is_refused_before_training(install, cli, tmp_path, methods, cause):
    install({"wrist_band": type("Broken", (WristbandDetector,), methods)})
    assert cli(*fit_flags(tmp_path / "deid")).refused("'wrist_band'", cause)
    assert not (tmp_path / "deid").exists()


@pytest.mark.parametrize(
    ("result", "cause"),
    [
        (None, "a list of spans for each text"),
        ([None], "a list of spans for each text"),
        ([""], "a list of spans for each text"),
        ([], "0 list"),
        ([[], []], "2 list"),
        ([bingli.Span(0, 2, "PERSON")], "span that is not"),
        ([["王芳"]], "span that is not"),
        ([[(0, 2)]], "span that is not"),
        ([[(0, 2, "PERSON", "high")]], "span that is not"),
        ([[(0, 2, "PERSON", 0)]], "a confidence"),
        ([[(0, 2, "PERSON", 90)]], "a confidence"),
        ([[(0, 2, "PERSON", float("nan"))]], "a confidence"),
        ([[(0, 2, "王芳")]], "text in place of its type"),
        ([[(0.0, 2.0, "PERSON")]], "span that is not"),
        ([[(0, 2, "")]], "without a type"),
        ([[(-1, 2, "PERSON")]], "outside its text"),
        ([[(2, 5, "PERSON")]], "outside its text"),
        ([[(2, 2, "PERSON")]], "is empty"),
    ],
)
def test_a_malformed_result_is_an_error(result, cause):
    with pytest.raises(bingli.UserError, match=f"'wrist_band'.*{cause}") as raised:
        run_find(lambda texts: result)
    assert "王芳" not in str(raised.value)


def test_a_span_may_have_a_confidence():
    assert run_find(lambda texts: [[(0, 2, "PERSON", np.float32(0.25))]]) == [[(0, 2, "PERSON", 0.25)]]


def test_spans_may_be_lazy_unordered_and_overlapping():
    def find(texts):
        for _ in texts:
            yield iter([(np.int64(3), np.int64(4), "ID"), (1, 2, "ID"), (0, 2, "PERSON")])

    assert run_find(find) == [[(0, 2, "PERSON", 1), (3, 4, "ID", 1)]]


@pytest.mark.parametrize(
    "find", [lambda texts: int(texts[0]), lambda texts: [map(int, texts)], lambda texts: sys.exit(texts[0])]
)
def test_an_exception_names_the_plugin_and_quotes_no_note(find):
    with pytest.raises(bingli.UserError, match=r"'wrist_band' raised \w+ in find\(\)") as raised:
        run_find(find)
    assert "王芳" not in "".join(traceback.format_exception(raised.value))


def test_redact_writes_nothing_when_the_plugin_fails(folder, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(WristbandDetector, "find", lambda self, texts: int(texts[0]))
    notes = write_jsonl(tmp_path / "notes.jsonl", [NOTE])
    result = cli("redact", notes, "--deidentifier", folder, "--out", tmp_path / "masked.jsonl")
    assert result.refused("'wrist_band' raised ValueError", "test_plugin.py, line")
    assert "红七" not in result.err
    assert not (tmp_path / "masked.jsonl").exists()
