"""Save the rows of a SQL query as JSON Lines, so that the database is queried once and only from this machine."""

import json
import os
import pickle
import re
import sqlite3
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from corpus.readers.encoding import decode, detect_column_encoding, open_text
from corpus.readers.fields import find_fields, missing_text_field_error
from corpus.readers.source import Source
from corpus.settings import CorpusSettings
from runkit.errors import UserError, first_line
from runkit.files import require_file

if TYPE_CHECKING:
    from sqlalchemy import Engine

URL_VARIABLE = "BINGLI_DATABASE"
_READ_ONLY_STATEMENTS = {
    "sqlite": "PRAGMA query_only = ON",
    **dict.fromkeys(("postgresql", "oracle"), "SET TRANSACTION READ ONLY"),
    **dict.fromkeys(("mysql", "mariadb"), "SET SESSION TRANSACTION READ ONLY"),
}
# These refuse every write in a read-only transaction. Others commit some statements by themselves.
_SAFE_DIALECTS = ("sqlite", "postgresql")
_WRITING_STATEMENT = re.compile(
    r"(?is)(?:^|;)(?:\s++|--[^\n]*+|/\*.*?\*/)*+"
    r"(?:insert|update|delete|merge|replace|create|alter|drop|truncate|rename|grant|revoke|commit)\b"
)

Row = dict[str, Any]


def save_query(settings: CorpusSettings, path: Path) -> None:
    """Run `settings.query`, and write its rows to `path`, which only its owner can read."""
    try:
        import sqlalchemy  # noqa: F401
    except ImportError:
        raise UserError("--query needs SQLAlchemy. In bingli's folder, run: pip install '.[sql]'") from None
    address = settings.database or os.environ.get(URL_VARIABLE)
    if not address:
        raise UserError(f"--query needs a database. Give its URL with --database, or in {URL_VARIABLE}.")
    query = _load_query(settings.query or "")
    engine = _create_engine(address)
    if engine.dialect.name not in _SAFE_DIALECTS and _WRITING_STATEMENT.search(query):
        raise UserError("The query would change the database, so it was not run. Give a SELECT statement.")

    # The rows wait in a nameless file, because a column of bytes is decoded only after all of it has been seen.
    with tempfile.TemporaryFile(dir=path.parent) as spool:
        binary_columns = set[str]()
        for row in _fetch_rows(engine, query, settings):
            binary_columns.update(name for name, value in row.items() if isinstance(value, bytes))
            pickle.dump(row, spool)
        encodings = {name: settings.encoding or _detect_encoding(spool, name) for name in binary_columns}
        _write_json_lines(_load_rows(spool), encodings, path)
    if not path.stat().st_size:
        raise UserError("The query returned no rows. Check its conditions.")


def _load_query(query_or_file: str) -> str:
    if not query_or_file.lower().endswith(".sql"):
        return query_or_file
    with open_text(Source(require_file(Path(query_or_file))), encoding=None) as stream:
        return stream.read()


def _create_engine(address: str) -> "Engine":
    """Create the engine for a SQLAlchemy URL, or for the path of a SQLite file."""
    import sqlalchemy as sa

    try:
        url = sa.make_url(address if "://" in address else f"sqlite:///{address}")
        if url.get_backend_name() == "sqlite":
            file_uri = require_file(Path(url.database or "")).resolve().as_uri()
            return sa.create_engine(
                "sqlite://", creator=lambda: sqlite3.connect(f"{file_uri}?mode=ro", uri=True), poolclass=sa.NullPool
            )
        return sa.create_engine(url, poolclass=sa.NullPool)
    except ImportError as error:
        raise UserError(f"This database needs the driver '{error.name}'. Install it with pip.") from None
    except (sa.exc.ArgumentError, ValueError):
        raise UserError("The database URL is not valid. Write it as postgresql+psycopg://USER@HOST/NAME.") from None


def _fetch_rows(engine: "Engine", query: str, settings: CorpusSettings) -> Iterator[Row]:
    import sqlalchemy as sa

    try:
        # The transaction is never committed.
        with engine.connect() as connection:
            if statement := _READ_ONLY_STATEMENTS.get(engine.dialect.name):
                connection.exec_driver_sql(statement)
            # The query is passed as written: % and :name are SQL here, not parameters.
            result = connection.execution_options(stream_results=True, no_parameters=True).exec_driver_sql(query)
            names = list(result.keys())
            if not find_fields(names, settings, "The query's result").text:
                raise missing_text_field_error(names, settings, "The query's result")
            for cells in result:
                yield dict(zip(names, map(_to_builtin, cells), strict=True))
    except sa.exc.SQLAlchemyError as error:
        driver_error = getattr(error, "orig", None) or error
        # After "with text", SQLite quotes the cell that it could not decode.
        cause = first_line(driver_error).partition(" with text ")[0]
        raise UserError(f"The query failed on {engine.url.render_as_string(hide_password=True)}: {cause}") from None


def _to_builtin(value: Any) -> Any:
    """Convert a driver's value to bytes or to a JSON type. Dates, decimals and the like become text."""
    if isinstance(value, bytes | memoryview):
        return bytes(value)
    if isinstance(value, list | tuple):
        return [_to_builtin(item) for item in value]
    return value if isinstance(value, str | int | float | dict | None) else str(value)


def _load_rows(spool: IO[bytes]) -> Iterator[Row]:
    spool.seek(0)
    with suppress(EOFError):
        while True:
            yield pickle.load(spool)


def _detect_encoding(spool: IO[bytes], column: str) -> str:
    cells = (row[column] for row in _load_rows(spool))
    return detect_column_encoding(cell for cell in cells if isinstance(cell, bytes))


def _write_json_lines(rows: Iterable[Row], encodings: dict[str, str], path: Path) -> None:
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
    with os.fdopen(descriptor, "w", encoding="utf-8", errors="backslashreplace") as stream:
        for row in rows:
            for name, encoding in encodings.items():
                if isinstance(row[name], bytes):
                    row[name] = decode(row[name], encoding)
            # Only the bytes inside an array are left for `default`.
            line = json.dumps(row, ensure_ascii=False, default=lambda content: decode(content, None))
            stream.write(line + "\n")
