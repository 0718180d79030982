"""The secret that surrogates, date offsets and new ids follow from."""

import codecs
import hmac
import os
import secrets
from contextlib import suppress
from pathlib import Path

from runkit.errors import UserError
from runkit.files import require_file
from runkit.progress import say, warn

_PREFIX = b"bingli-key-"
_SHORT = 16


class Key:
    def __init__(self, path: Path | None) -> None:
        self.is_stored = path is not None
        self._secret = _read(path) if path else secrets.token_bytes(32)

    def digest(self, *parts: str) -> bytes:
        """Part of the key's format: a change here would give every stored key other surrogates."""
        return hmac.digest(self._secret, "\x1f".join(parts).encode(errors="surrogatepass"), "sha256")

    def number(self, *parts: str) -> int:
        return int.from_bytes(self.digest(*parts)[:8], "big")


def secret_in(path: Path) -> bytes:
    """An editor may add a byte-order mark or a line end, or save it as UTF-16. It is the same secret."""
    content = require_file(path).read_bytes()
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        with suppress(UnicodeError):
            content = content.decode("utf-16").encode()
    if not (secret := content.removeprefix(codecs.BOM_UTF8).strip()):
        raise UserError(f"{path} is empty. Put the secret back, or remove the file.")
    return secret


def _read(path: Path) -> bytes:
    with suppress(FileExistsError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as stream:
            stream.write(_PREFIX + b"1:" + secrets.token_hex(32).encode() + b"\n")
        say(f"made a new key in {path}. Keep it secret, and keep it: the same key gives the same surrogates.")
    secret = secret_in(path)
    if secret.startswith(_PREFIX) and not secret.startswith(_PREFIX + b"1:"):
        raise UserError(f"{path} is a key of a newer format. Upgrade bingli.")
    if len(secret) < _SHORT:
        warn(f"the key in {path} is short enough to guess. Name a file that does not exist, and bingli makes one.")
    return secret
