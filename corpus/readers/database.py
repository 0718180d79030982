"""The rows of a SQL query, saved as JSON Lines so that the database is asked once and only from this machine."""

import json
import os
from pathlib import Path

from corpus.readers.encoding import decode, open_text
from corpus.readers.fields import find_fields, no_text_field
from corpus.readers.source import Source
from corpus.settings import CorpusSettings
from runkit.errors import UserError, first_line
from runkit.files import require_file

URL_VARIABLE = "BINGLI_DATABASE"
_READ_ONLY = {"sqlite": "PRAGMA query_only = ON", "postgresql": "SET TRANSACTION READ ONLY"}


def save_query(settings: CorpusSettings, path: Path) -> None:
    try:
        import sqlalchemy as sa
    except ImportError:
        raise UserError("--query needs SQLAlchemy. In bingli's folder, run: pip install '.[sql]'") from None
    address = settings.database or os.environ.get(URL_VARIABLE)
    if not address:
        raise UserError(f"--query needs a database. Give its URL with --database, or in {URL_VARIABLE}.")
    query = _query_text(settings.query or "")
    try:
        url = sa.make_url(address if "://" in address else f"sqlite:///{address}")
        if url.get_backend_name() == "sqlite":
            # SQLite would create a file that is missing.
            require_file(Path(url.database or ""))
        engine = sa.create_engine(url, poolclass=sa.NullPool)
    except ImportError as error:
        raise UserError(f"This database needs the driver '{error.name}'. Install it with pip.") from None
    except (sa.exc.ArgumentError, ValueError):
        raise UserError("The database URL is not valid. Write it as postgresql+psycopg://USER@HOST/NAME.") from None
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
    try:
        # Never committed, so even where it cannot be made read-only the query changes nothing.
        with (
            os.fdopen(descriptor, "w", encoding="utf-8", errors="backslashreplace") as stream,
            engine.connect() as link,
        ):
            if guard := _READ_ONLY.get(engine.dialect.name):
                link.exec_driver_sql(guard)
            # Passed as written: % and :name are SQL here, not parameters.
            rows = link.execution_options(stream_results=True, no_parameters=True).exec_driver_sql(query)
            names = list(rows.keys())
            if not find_fields(names, settings, "The query's result").text:
                raise no_text_field(names, settings, "The query's result")
            for row in rows:
                stream.write(json.dumps(dict(zip(names, row, strict=True)), ensure_ascii=False, default=_plain) + "\n")
    except sa.exc.SQLAlchemyError as error:
        cause = first_line(getattr(error, "orig", None) or error).partition(" with text ")[0]
        raise UserError(f"The query failed on {url.render_as_string(hide_password=True)}: {cause}") from None
    if not path.stat().st_size:
        raise UserError("The query returned no rows. Check its conditions.")


def _query_text(query: str) -> str:
    if not query.lower().endswith(".sql"):
        return query
    with open_text(Source(require_file(Path(query))), None) as stream:
        return stream.read()


def _plain(value: object) -> str:
    return decode(bytes(value), None) if isinstance(value, bytes | memoryview) else str(value)
