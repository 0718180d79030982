"""Reading the label formats of benchmarks and labelling tools, and finding the convention of their offsets."""

import shutil

import pytest

import bingli
from corpus.annotations import read_annotated, uima
from corpus.annotations.inputs import open_notes
from corpus.settings import AnnotationSettings, ReadSettings
from runkit.errors import UserError
from tests.support.files import write_jsonl
from tests.support.label_files import (
    FORMATS,
    MENTIONS,
    SPANS,
    TAG_NAMES,
    TAG_NUMBERS,
    TAGS,
    TEXT,
    entities,
    line,
    write_files,
    xmi,
)

SAVED_AS = {
    "utf-8": str.encode,
    "windows": lambda text: ("\ufeff" + text.replace("\n", "\r\n")).encode(),
    "gbk": lambda text: (text + "\n\n" * text.endswith("\n")).encode("gbk"),
}


def mentions(path, **options):
    notes = read_annotated(path, AnnotationSettings(**options))
    return [(note.text[span.start : span.end], span.type) for note in notes for span in note.spans]


@pytest.fixture
def read(tmp_path):
    """Write records, or a file's text, and return their mentions."""

    def run(*records, name="a.jsonl", **options):
        content = "".join(record if isinstance(record, str) else line(record) for record in records)
        (tmp_path / name).write_text(content, encoding="utf-8")
        return mentions(tmp_path / name, **options)

    return run


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_gives_its_note_however_it_was_saved(tmp_path, name):
    for way, save in SAVED_AS.items():
        folder = write_files(tmp_path / way, FORMATS[name], save)
        assert mentions(folder, encoding="gbk" if way == "gbk" else None) == MENTIONS, way
    assert [note.text for note in open_notes([tmp_path / "utf-8"], ReadSettings())] == [TEXT]


def test_the_formats_are_told_apart_in_one_archive(tmp_path):
    (tmp_path / "all").mkdir()
    for name, files in FORMATS.items():
        write_files(tmp_path / "all" / name, files)
    assert mentions(shutil.make_archive(tmp_path / "all", "zip", tmp_path / "all")) == MENTIONS * len(FORMATS)


def test_naming_the_note_of_a_ccks_pair_selects_its_labels(tmp_path):
    assert mentions(write_files(tmp_path / "a", FORMATS["ccks2017"]) / "n-1.txtoriginal.txt") == MENTIONS


def test_one_convention_holds_for_the_whole_file(read):
    quoted = {"text": TEXT, "entities": entities(quote="word", end_shift=-1)}
    assert read(quoted, quoted, {"text": TEXT, "entities": entities(end_shift=-1)}) == MENTIONS * 3
    with pytest.raises(UserError, match=r"a\.jsonl:3: entity 1 quotes other text"):
        read(quoted, quoted, {"text": TEXT, "entities": entities(quote="word")})


def test_a_list_of_mentions_beside_the_spans_is_a_quote(read):
    record = {"text": TEXT, "entities": entities(end_shift=-1), "strings": [text for text, _ in MENTIONS]}
    assert read(record) == MENTIONS


def test_a_normalised_term_is_not_a_quote(read):
    terms = zip(entities(), ["阿禾", "清河", "腕关节"], strict=True)
    assert read({"text": TEXT, "entities": [entity | {"term": term} for entity, term in terms]}) == MENTIONS


def test_ends_that_nothing_settles_need_the_flag(read):
    record = {"text": TEXT, "entities": entities("start_idx", "end_idx", end_shift=-1)}
    with pytest.raises(UserError, match="--span-ends inclusive"):
        read(record)
    assert read(record, span_ends="inclusive") == MENTIONS
    # An end that equals its start cannot be exclusive.
    assert read(record, {"text": "肝大", "entities": [{"start_idx": 0, "end_idx": 0, "type": "B"}]})[:3] == MENTIONS
    with pytest.raises(UserError, match="--span-ends inclusive"):
        read({"text": "肝大", "entities": [{"start": 0, "end": 0, "type": "B"}]})


@pytest.mark.parametrize("crlf_width", [1, 2])
def test_doccano_with_crlf_is_settled_by_its_spans_or_by_the_flag(read, crlf_width):
    clear = {"text": "Seen\r\nby Ida Voss today", "label": [[7 + crlf_width, 15 + crlf_width, "PER"]]}
    assert read(clear) == [("Ida Voss", "PER")]
    unclear = {"text": "查房\r\n患者阿禾好转", "label": [[4 + crlf_width, 6 + crlf_width, "PER"]]}
    assert read(clear, unclear)[1] == ("阿禾", "PER")
    with pytest.raises(UserError, match="--crlf-width 1"):
        read(unclear)
    assert read(unclear, crlf_width=crlf_width) == [("阿禾", "PER")]


def test_a_doubt_about_offsets_does_not_stop_a_command_that_needs_only_text(tmp_path):
    path = write_jsonl(tmp_path / "a.jsonl", [{"data": "查房\r\n患者阿禾好转", "label": [[5, 7, "PER"]]}])
    assert len(list(open_notes([path], ReadSettings()))) == 1


def test_numbered_tags_need_names(read, tmp_path):
    record = {"tokens": list(TEXT), "ner_tags": TAG_NUMBERS}
    with pytest.raises(UserError, match=r"are numbers.*--tag-names"):
        read(record)
    with pytest.raises(UserError, match="not between 0 and 2"):
        read(record, tag_names="O,B-PER,I-PER")
    assert read(record, tag_names=",".join(TAG_NAMES)) == MENTIONS
    (tmp_path / "names.txt").write_text("\n".join(TAG_NAMES))
    assert read(record, tag_names=str(tmp_path / "names.txt")) == MENTIONS
    (tmp_path / "label2id.json").write_text(line({name: TAG_NAMES.index(name) for name in sorted(TAG_NAMES)}))
    assert read(record) == MENTIONS


def test_numbered_types_need_a_label_map(read, tmp_path):
    record = {"text": TEXT, "annotations": [{"label": 7, "start_offset": 0, "end_offset": 2}]}
    with pytest.raises(UserError, match=r"has a number for its type.*--label-map"):
        read(record)
    (tmp_path / "map.yaml").write_text("7: PER")
    assert read(record, label_map=str(tmp_path / "map.yaml")) == MENTIONS[:1]


def test_english_tokens_keep_the_spacing_of_their_text_and_bare_tags_join(read):
    record = {"tokens": ["Dr", "O", "'", "Hara", "came"], "tags": ["O", "person", "person", "person", "O"]}
    assert read(record) == [("O ' Hara", "person")]
    assert read(record | {"text": "Dr O'Hara came"}) == [("O'Hara", "person")]
    assert read({"word": ["头", "颈"], "word_label": ["BODY", "BODY"]}) == [("头", "BODY"), ("颈", "BODY")]


def test_a_suffix_tag_whose_type_looks_like_a_position_is_read_with_the_others(read):
    assert read("阿 禾 住 清 河\tP-B P-I O S-B S-I\n", name="a.tsv") == [("阿禾", "P"), ("清河", "S")]


def test_the_users_own_keys(read, tmp_path, capsys):
    record = {"原文": TEXT, "title": "骨科", "病人": 7, "marks": entities("from", "to", "kind", "said", 0, -1)}
    with pytest.raises(UserError, match="--label-key"):
        read(record)
    keys = ["text=原文", "spans=marks", "start=from", "end=to", "type=kind", "patient=病人", "id=nowhere"]
    assert read(record, label_key=keys) == MENTIONS
    assert "--label-key id=nowhere has no effect" in capsys.readouterr().err
    assert read_annotated(tmp_path / "a.jsonl", AnnotationSettings(label_key=keys))[0].patient_id == "7"
    assert read({"字": list(TEXT), "标": TAGS}, label_key=["tokens=字", "tags=标"]) == MENTIONS
    with pytest.raises(ValueError, match="ROLE=KEY"):
        AnnotationSettings(label_key=["begin=from"])


def test_the_flags_reach_the_reader_from_the_command_line(tmp_path, cli):
    path = write_jsonl(tmp_path / "a.jsonl", [{"text": "查房\r\n患者阿禾好转", "marks": [[5, 6, "PER"]]}])
    flags = ["--label-key", "spans=marks", "--crlf-width", 1, "--span-ends", "inclusive"]
    assert cli("convert", path, *flags, "--out", tmp_path / "b.jsonl").code == 0
    assert mentions(tmp_path / "b.jsonl") == MENTIONS[:1]
    assert cli("convert", path, "--max-tokens", 99, "--out", tmp_path / "c.jsonl").refused("--to datasets")


def test_predictions_are_read_without_the_flags_of_the_gold_file(tmp_path):
    gold = {"text": TEXT, "marks": entities(end_shift=-1)}
    paths = [write_jsonl(tmp_path / "a.jsonl", [gold]), tmp_path / "b.jsonl"]
    write_jsonl(paths[1], [gold | {"entities": entities()[:1]}])
    scores = bingli.score(*paths, bingli.ScoreSettings(label_key=["spans=marks"], span_ends="inclusive"))
    assert (scores["precision"], scores["recall"]) == (1, pytest.approx(1 / 3))


def test_a_label_studio_note_without_spans_has_its_text_where_the_others_do(tmp_path):
    span = {"start": 0, "end": 2, "text": "阿禾", "labels": ["PER"]}
    records = [{"ward": "三", "story": "无不适"}, {"ward": "三", "story": TEXT, "ner": [span]}]
    assert [note.text for note in read_annotated(write_jsonl(tmp_path / "a.json", records))] == ["无不适", TEXT]


def test_xmi_counts_utf16_and_reads_only_entity_layers(read):
    elements = (
        '<pos:POS begin="0" end="2" PosValue="NR"/><own:Drug begin="6" end="8"/>'
        '<own:Phi begin="3" end="5" role="PER" sure="true"/><own:Takes begin="6" end="8" Governor="2" Dependent="3"/>'
    )
    content = xmi("𠮷&#10;阿禾服钙片", elements)
    assert read(content, name="a.xml") == [("阿禾", "PER"), ("钙片", "Drug")]
    assert read(content, name="a.xmi", label_key=["spans=Drug"]) == [("钙片", "Drug")]


WEBANNO = """#FORMAT=WebAnno TSV 3.3
#T_SP=de.tudarmstadt.ukp.dkpro.core.api.lexmorph.type.pos.POS|PosValue
#T_SP=webanno.custom.Phi|kind
#T_RL=webanno.custom.Of|label|BT_webanno.custom.Phi

#Text=𠮷 a_b
#Text=Voss Clinic
1-1\t0-2\t𠮷\tX\t_\t_\t_
1-2\t3-6\ta\\_b\tX\tUSER\\_NAME\t_\t_
1-3\t7-11\tVoss\tNN\tPER[1]|ORG[2]\tof\t1-2
1-4\t12-18\tClinic\tNN\tORG[2]\t_\t_

#Text=阿禾来
2-1\t20-23\t阿禾来\tX\t_\t_\t_
2-1.1\t20-22\t阿禾\t_\tPER\t_\t_
"""


def test_webanno_has_stacked_spans_escapes_and_parts_of_tokens(read):
    expected = [("a_b", "USER_NAME"), ("Voss", "PER"), ("Voss Clinic", "ORG"), ("阿禾", "PER")]
    assert read(WEBANNO, name="a.tsv") == expected


LINK_RESULT = [{"result": [{"value": {"start": 0, "end": 2, "text": "阿禾", "labels": ["PER"]}}]}]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", {"data": {"text": "/data/upload/3/a.txt"}, "annotations": LINK_RESULT}, "holds a link"),
        ("a.json", {"data": {"file": "s3://ward/a.txt"}, "annotations": [{"result": []}]}, "holds a link"),
        ("a.json", {"text": "https://ward.invalid/a", "ner": [LINK_RESULT[0]["result"][0]["value"]]}, "holds a link"),
        ("a.json", {"tokens": list(TEXT), "ner_tags": TAGS[1:]}, "14 tokens, but 13 tags"),
        ("a.json", {"tokens": list(TEXT), "ner_tags": [None, *TAGS[1:]]}, "missing tag"),
        ("a.json", {"tokens": list(TEXT), "ner_tags": ["PER", *TAGS[1:]]}, "without a position"),
        ("a.json", line({"tokens": list(TEXT), "ner_tags": TAGS}) + line({"tokens": ["无"]}), ":2 has no list of tags"),
        ("a.json", {"text": "无" * 20, "entities": entities(quote="word")}, "quotes other text"),
        ("a.json", {"tokens": ["阿禾"], "ner_tags": [-1]}, "are numbers"),
        ("a.json", {"text": TEXT, "label": {"PER": {"阿禾": [0, 1]}}}, "whole numbers"),
        ("a.tsv", "text_a\tlabel\n阿 禾\tB-PER I-PER\n来 了\tO O\n阿 禾\n", r"a\.tsv:4 is not a sentence"),
        ("a.tsv", WEBANNO.replace("7-11", "8-12"), r"a\.tsv:10: the token is not at 8-12"),
        ("a.tsv", WEBANNO.replace("20-23", "99000000-99000003"), "more than 20,000,000 characters"),
        ("a.tsv", "#FORMAT=WebAnno TSV 2\n", "WebAnno TSV 3"),
        ("a.xmi", xmi(TEXT, '<own:Phi begin="0" end="2" role="PER" sex="F"/>'), "--label-key type=FEATURE"),
        ("a.xmi", xmi(TEXT, "")[:-6], "not well formed"),
        ("a.xmi", '<!DOCTYPE a [<!ENTITY b "c">]><a/>', "DOCTYPE"),
        ("a.arrow", "阿禾", "damaged"),
    ],
)
def test_a_bad_file_gets_a_message_that_names_the_cause_and_quotes_no_note(read, name, content, message):
    with pytest.raises(UserError, match=message) as error:
        read(content, name=name)
    assert not any(mention in str(error.value) for *_, mention in SPANS)


def test_an_xmi_file_has_a_size_limit(read, monkeypatch):
    monkeypatch.setattr(uima, "MAX_FILE_CHARS", 100)
    with pytest.raises(UserError, match="more than 100 characters"):
        read(xmi(TEXT, ""), name="a.xmi")
