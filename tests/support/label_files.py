"""One labelled note, written in each format that bingli reads but does not write."""

import json

import pyarrow as pa
import pyarrow.parquet as pq

TEXT = "阿禾在清河坞摔伤，左腕肿痛。"
MENTIONS = [("阿禾", "PER"), ("清河坞", "LOC"), ("左腕", "BODY")]
# Start, exclusive end, type and mention.
SPANS = [(TEXT.index(mention), TEXT.index(mention) + len(mention), kind, mention) for mention, kind in MENTIONS]
TAGS = ["B-PER", "I-PER", "O", "B-LOC", "I-LOC", "I-LOC", "O", "O", "O", "B-BODY", "I-BODY", "O", "O", "O"]
TAG_NAMES = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC", "B-BODY", "I-BODY"]
TAG_NUMBERS = [TAG_NAMES.index(tag) for tag in TAGS]
FEATURES = {"ner_tags": {"feature": {"names": TAG_NAMES, "_type": "ClassLabel"}, "_type": "List"}}
WORDS = ["阿禾", "在", "清河坞", "摔伤", "，", "左腕", "肿痛", "。"]
WORD_TYPES = ["PER", "O", "LOC", "O", "O", "BODY", "O", "O"]


def entities(start="start", end="end", kind="type", quote=None, start_shift=0, end_shift=0):
    """Return the note's entities with these keys."""
    return [
        {start: first + start_shift, end: last + end_shift, kind: name} | ({quote: mention} if quote else {})
        for first, last, name, mention in SPANS
    ]


def line(record):
    return json.dumps(record, ensure_ascii=False) + "\n"


def _parquet(record, metadata=None):
    stream = pa.BufferOutputStream()
    pq.write_table(pa.Table.from_pylist([record], metadata=metadata), stream)
    return stream.getvalue().to_pybytes()


def xmi(text, elements):
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n<xmi:XMI xmlns:xmi="http://www.omg.org/XMI" '
        'xmlns:cas="http:///uima/cas.ecore" xmlns:own="http:///webanno/custom.ecore" '
        'xmlns:ner="http:///de/tudarmstadt/ukp/dkpro/core/api/ner/type.ecore" '
        'xmlns:pos="http:///de/tudarmstadt/ukp/dkpro/core/api/lexmorph/type/pos.ecore">\n'
        f'{elements}\n<cas:Sofa xmi:id="1" sofaID="_InitialView" sofaString="{text}"/>\n</xmi:XMI>\n'
    )


def _webanno():
    rows = []
    for number, (character, tag) in enumerate(zip(TEXT, TAGS, strict=True), 1):
        span_number = (TAG_NAMES.index(tag) + 1) // 2
        cells = "_\t_" if tag == "O" else f"*[{span_number}]\t{tag[2:]}[{span_number}]"
        rows.append(f"1-{number}\t{number - 1}-{number}\t{character}\t{cells}\t\n")
    layer = "de.tudarmstadt.ukp.dkpro.core.api.ner.type.NamedEntity|identifier|value"
    return f"#FORMAT=WebAnno TSV 3.3\n#T_SP={layer}\n\n\n#Text={TEXT}\n" + "".join(rows)


_LABEL_STUDIO = [{"start": start, "end": end, "text": text, "labels": [kind]} for start, end, kind, text in SPANS]
_RESULT = [{"result": [{"value": value} for value in _LABEL_STUDIO]}]
_REJECTED = {"start": 6, "end": 8, "cui": "PER", "value": "摔伤", "deleted": True}
_MEDCAT = {
    "id": 1,
    "text": TEXT,
    "annotations": [*(entity | {"validated": True} for entity in entities(kind="cui", quote="value")), _REJECTED],
}
_NUMBERED = {"tokens": list(TEXT), "ner_tags": TAG_NUMBERS}
_WORD_TAGS = [kind if kind == "O" else f"B-{kind}" for kind in WORD_TYPES]

# The formats whose labels `redact` moves with the text. Each is a folder's files, by name.
MOVABLE = {
    "token-lists": {"a.jsonl": line({"tokens": list(TEXT), "pos_tags": [1] * len(TEXT), "ner_tags": TAGS})},
    "tokens-as-text": {"a.json": line({"text": list(TEXT), "labels": TAGS})},
    "tags-under-any-key": {"a.json": line({"words": WORDS, "gold": _WORD_TAGS})},
    "numbered-tags": {"a.jsonl": line(_NUMBERED), "dataset_info.json": line({"features": FEATURES})},
    "parquet-tags": {"a.parquet": _parquet(_NUMBERED, {"huggingface": line({"info": {"features": FEATURES}})})},
    "parquet-spans": {"a.parquet": _parquet({"text": TEXT, "entities": entities()})},
    "healthner": {
        "a.json": line(
            {
                "sentence": TEXT,
                "word": WORDS,
                "word_label": WORD_TYPES,
                "character": list(TEXT),
                "character_label": TAGS,
            }
        )
    },
    "cmeee": {"a.json": line([{"text": TEXT, "entities": entities("start_idx", "end_idx", "type", "entity", 0, -1)}])},
    "cmeee-v2": {"a.json": line([{"text": TEXT, "entities": entities("start_idx", "end_idx", "type", "entity")}])},
    "ccks2019": {"a.txt": line({"originalText": TEXT, "entities": entities("start_pos", "end_pos", "label_type")})},
    "inclusive-under-any-key": {"a.jsonl": line({"text": TEXT, "entities": entities(quote="原文", end_shift=-1)})},
    "counted-from-one": {"a.jsonl": line({"text": TEXT, "entities": entities(quote="word", start_shift=1)})},
    "lists-with-quotes": {"a.jsonl": line({"text": TEXT, "entities": [[m, s, e - 1, t] for s, e, t, m in SPANS]})},
    "characters-as-text": {"a.jsonl": line({"text": list(TEXT), "entities": entities()})},
    "label-studio-min": {
        "a.json": line([{"病情": TEXT, "who": _LABEL_STUDIO[:1], "where": _LABEL_STUDIO[1:], "created_at": "x"}])
    },
    "label-studio-old": {"a.json": line([{"id": 1, "data": {"ner": TEXT, "ward": "三"}, "completions": _RESULT}])},
    "medcat": {
        "a.json": line({"projects": [{"documents": [_MEDCAT], "meta_anno_defs": [{"name": "x"}]}, {"documents": []}]})
    },
    "suffix-tags": {
        "a.txt": "".join(f"{c}\t{'-'.join(t.split('-')[::-1])}\n" for c, t in zip(TEXT, TAGS, strict=True))
    },
    "universal-ner": {
        "a.iob2": f"# sent_id = 1\n# text = {TEXT}\n"
        + "".join(f"{n}\t{w}\t{t}\t-\tsam\n" for n, (w, t) in enumerate(zip(WORDS, _WORD_TAGS, strict=True), 1))
    },
}
# The formats that `redact` refuses or withholds.
UNMOVABLE = {
    "cluener": {"a.json": line({"text": TEXT, "label": {t: {m: [[s, e - 1]]} for s, e, t, m in SPANS}})},
    "spans-by-column": {
        "a.jsonl": line({"text": TEXT, "entities": {key: [e[key] for e in entities()] for key in entities()[0]}})
    },
    "tagged-string": {"a.jsonl": line({"text": TEXT, "labels": TAGS})},
    "ccks2017": {"n-1.txtoriginal.txt": TEXT, "n-1.txt": "".join(f"{m}\t{s}\t{e - 1}\t{t}\n" for s, e, t, m in SPANS)},
    "uer": {"a.tsv": f"text_a\tlabel\n{' '.join(TEXT)}\t{' '.join(TAGS)}\n"},
    "paddlenlp": {"a.txt": "\x02".join(TEXT) + "\t" + "\x02".join(TAGS) + " \n"},
    "xmi": {
        "a.xmi": xmi(TEXT, "".join(f'<ner:NamedEntity begin="{s}" end="{e}" value="{t}"/>' for s, e, t, _ in SPANS)),
        "TypeSystem.xml": "<typeSystemDescription/>",
    },
    "webanno": {"a.tsv": _webanno()},
}
FORMATS = MOVABLE | UNMOVABLE


def write_files(folder, files, save=str.encode):
    """Write the files into a new folder, and return it. `save` turns a text into bytes."""
    folder.mkdir()
    for name, content in files.items():
        (folder / name).write_bytes(content if isinstance(content, bytes) else save(content))
    return folder
