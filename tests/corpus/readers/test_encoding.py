"""Detecting the encoding of a file or of a column of bytes."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from bingli import UserError
from tests.corpus.readers.helpers import MISLEADING_GBK_TEXT, read_documents, read_texts, write


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "gb18030", "big5"]
)
@pytest.mark.parametrize("text", ["no fever, no cough", "病人今日無發熱，傷口乾淨。BP 120/80"])
def test_the_encoding_is_detected(tmp_path, text, encoding):
    assert read_texts(write(tmp_path / "a.csv", f"text\n{text}\n", encoding)) == [text]


@pytest.mark.parametrize("text", ["Niño de 3 años, 38°C, patient’s", "Seen by Dr Müller – no fever"])
def test_windows_1252_is_detected(tmp_path, text):
    assert read_texts(write(tmp_path / "a.csv", f'text\n"{text}"\n', "cp1252")) == [text]


def test_a_long_chinese_cell_after_a_long_ascii_beginning(tmp_path):
    long_text = "患者发热" * 100_000
    texts = read_texts(write(tmp_path / "a.csv", "text\n" + "fever, cough\n" * 30_000 + long_text, "gb18030"))
    assert texts[0] == "fever, cough"
    assert texts[-1] == long_text


@pytest.mark.parametrize(("text", "encoding"), [("кашель", "cp1251"), (MISLEADING_GBK_TEXT, "gbk")])
def test_the_named_encoding_wins(tmp_path, text, encoding):
    assert read_texts(write(tmp_path / "a.csv", f"text\n{text}", encoding), encoding=encoding) == [text]


def test_one_bad_byte_in_utf8_costs_one_record(tmp_path):
    (tmp_path / "a.csv").write_bytes("text\n患者发热三天\n咳嗽".encode() + b"\xff\n" + "无呕吐\n".encode())
    first, bad, last = read_documents(tmp_path / "a.csv")
    assert (first.text, last.text) == ("患者发热三天", "无呕吐")
    assert "--encoding" in bad.cause


def test_a_header_that_does_not_decode_asks_for_the_encoding(tmp_path):
    path = tmp_path / "a.csv"
    path.write_bytes("住院号,病历内容\n1,患者发热三天\n2,咳嗽".encode("gbk") + b"\xff\n")
    with pytest.raises(UserError, match="--encoding"):
        read_documents(path)
    good, bad = read_documents(path, encoding="gbk")
    assert good.text == "患者发热三天"
    assert bad.source.endswith("a.csv:3")


@pytest.mark.parametrize("column_type", [pa.binary(), pa.large_binary(), pa.dictionary(pa.int32(), pa.binary())])
def test_a_parquet_column_of_bytes_has_one_encoding(tmp_path, column_type):
    texts = [MISLEADING_GBK_TEXT, *["no fever"] * 1000, "患者今日无发热，伤口愈合良好，明日出院。"]
    column = pa.array([text.encode("gbk") for text in texts], column_type)
    pq.write_table(pa.table({"text": column}), tmp_path / "a.parquet")
    assert read_texts(tmp_path / "a.parquet") == texts


def test_the_named_encoding_applies_to_a_parquet_column(tmp_path):
    pq.write_table(pa.table({"text": [MISLEADING_GBK_TEXT.encode("gbk"), None]}), tmp_path / "a.parquet")
    assert read_texts(tmp_path / "a.parquet", encoding="gbk") == [MISLEADING_GBK_TEXT, ""]
