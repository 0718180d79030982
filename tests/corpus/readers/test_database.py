import os
import sqlite3

import pytest
import sqlalchemy as sa

from bingli import UserError
from tests.support.files import snapshot

QUERY = "SELECT id, mrn, note_text FROM notes WHERE note_text NOT LIKE '%:skip%' ORDER BY id"


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.postgres)])
def database(request, tmp_path):
    url = f"sqlite:///{tmp_path}/his.db" if request.param == "sqlite" else os.environ["TEST_POSTGRES_URL"]
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as link:
        link.exec_driver_sql("DROP TABLE IF EXISTS notes")
        link.exec_driver_sql("CREATE TABLE notes (id INTEGER, mrn NUMERIC, note_text TEXT)")
        link.exec_driver_sql(
            "INSERT INTO notes VALUES (1, 7, '患者头痛三天'), (2, NULL, '患者发热两天'), (3, 7, NULL), (4, 7, 'a:skip')"
        )
    return url


def test_a_query_is_read_and_its_address_is_not_stored(build, database):
    built = build(None, database=database, query=QUERY)
    assert [(row["id"], row["patient_id"], row["text"], row["source"]) for row in built.rows] == [
        ("1", "7", "患者头痛三天", "query:1"),
        ("2", None, "患者发热两天", "query:2"),
    ]
    assert not any(
        database.encode() in content or "患者头痛".encode() in content
        for name, content in snapshot(built.folder).items()
        if name.suffix != ".parquet"
    )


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


def test_changed_rows_are_noticed(cli, tmp_path, monkeypatch):
    def insert(text):
        with sqlite3.connect(tmp_path / "his.db") as link:
            link.execute("CREATE TABLE IF NOT EXISTS notes (text)")
            link.execute("INSERT INTO notes VALUES (?)", [text.encode("gb18030")])

    monkeypatch.setenv("BINGLI_DATABASE", str(tmp_path / "his.db"))
    (tmp_path / "notes.sql").write_text("SELECT * FROM notes;")
    command = ("corpus", "--query", tmp_path / "notes.sql", "--out", tmp_path / "out")
    assert cli(*command).refused("his.db does not exist")
    insert("患者头痛三天")
    assert cli(*command).code == 0 and "already complete" in cli(*command).err
    insert("患者发热两天")
    assert cli(*command).refused("the notes changed")
