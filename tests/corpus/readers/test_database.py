"""Reading notes from a SQL query."""

import os
import sqlite3
from types import SimpleNamespace

import pytest
import sqlalchemy as sa

from bingli import UserError
from tests.corpus.readers.helpers import MISLEADING_GBK_TEXT
from tests.support.files import snapshot

QUERY = "SELECT id, mrn, note_text FROM notes WHERE note_text NOT LIKE '%:skip%' ORDER BY id"


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.postgres)])
def database(request, tmp_path):
    """The URL of a database with a small table of notes."""
    url = f"sqlite:///{tmp_path}/his.db" if request.param == "sqlite" else os.environ["TEST_POSTGRES_URL"]
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
        connection.exec_driver_sql("DROP TABLE IF EXISTS notes")
        connection.exec_driver_sql("CREATE TABLE notes (id INTEGER, mrn NUMERIC, note_text TEXT)")
        connection.exec_driver_sql(
            "INSERT INTO notes VALUES (1, 7, '患者头痛三天'), (2, NULL, '患者发热两天'), (3, 7, NULL), (4, 7, 'a:skip')"
        )
    return url


def test_a_query_is_read_and_its_address_is_not_stored(build, database):
    built = build(None, database=database, query=QUERY)
    assert [(row["id"], row["patient_id"], row["text"], row["source"]) for row in built.rows] == [
        ("1", "7", "患者头痛三天", "query:1"),
        ("2", None, "患者发热两天", "query:2"),
    ]
    for path, content in snapshot(built.folder).items():
        if path.suffix != ".parquet":
            assert database.encode() not in content
            assert "患者头痛".encode() not in content


@pytest.mark.parametrize(
    ("query", "phrase"),
    [
        ("SELECT * FROM nots", "nots"),
        ("SELECT id FROM notes", "'id'"),
        ("SELECT * FROM notes WHERE id = 0", "no rows"),
        ("DELETE FROM notes RETURNING note_text", "query failed"),
    ],
)
def test_a_wrong_query_is_named_and_changes_nothing(build, database, query, phrase):
    with pytest.raises(UserError, match=phrase):
        build(None, database=database, query=query)
    assert len(build(None, database=database, query=QUERY).rows) == 2


def test_a_sqlite_file_is_opened_read_only(build, tmp_path):
    insert_as_bytes(tmp_path / "his.db", ["患者头痛三天"])
    before = (tmp_path / "his.db").read_bytes()
    with pytest.raises(UserError):
        build(None, database=str(tmp_path / "his.db"), query="PRAGMA journal_mode=WAL")
    assert (tmp_path / "his.db").read_bytes() == before


def test_a_write_is_not_sent_to_a_database_that_might_commit_it(build, monkeypatch):
    engine = SimpleNamespace(dialect=SimpleNamespace(name="mysql"))
    monkeypatch.setattr("corpus.readers.database._create_engine", lambda _: engine)
    with pytest.raises(UserError, match="was not run"):
        build(None, database="mysql://", query="SELECT 1; -- then\n DROP TABLE notes")


def insert_as_bytes(path, texts, encoding="gb18030"):
    with sqlite3.connect(path) as connection:
        connection.execute("CREATE TABLE IF NOT EXISTS notes (text)")
        connection.executemany("INSERT INTO notes VALUES (?)", [[text.encode(encoding)] for text in texts])


def test_a_column_of_bytes_has_one_encoding(build, tmp_path):
    texts = [MISLEADING_GBK_TEXT, "患者今日无发热，伤口愈合良好，明日出院。"]
    insert_as_bytes(tmp_path / "his.db", texts)
    assert build(None, database=str(tmp_path / "his.db"), query="SELECT * FROM notes", min_chars=0).texts == texts


def test_the_named_encoding_applies_to_a_column_of_bytes(build, tmp_path):
    insert_as_bytes(tmp_path / "his.db", ["El niño tiene fiebre"], "cp1252")
    built = build(None, database=str(tmp_path / "his.db"), query="SELECT * FROM notes", encoding="cp1252")
    assert built.texts == ["El niño tiene fiebre"]


def test_changed_rows_are_noticed(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("BINGLI_DATABASE", str(tmp_path / "his.db"))
    (tmp_path / "notes.sql").write_text("SELECT * FROM notes;")
    command = ("corpus", "--query", tmp_path / "notes.sql", "--out", tmp_path / "out")
    assert cli(*command).refused("his.db does not exist")
    insert_as_bytes(tmp_path / "his.db", ["患者头痛三天"])
    assert cli(*command).code == 0
    assert "already complete" in cli(*command).err
    insert_as_bytes(tmp_path / "his.db", ["患者发热两天"])
    assert cli(*command).refused("the notes changed")
