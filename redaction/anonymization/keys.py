"""The secret key from which surrogates, date offsets and pseudonyms are derived."""

import codecs
import hmac
import os
import secrets
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from runkit.errors import UserError
from runkit.files import require_file
from runkit.progress import say, warn

# A generated key starts with its format version. Any other file content is accepted as a secret too.
_PREFIX = b"bingli-key-"
_VERSION_1_PREFIX = _PREFIX + b"1:"
_KEY_BYTES = 32
_MIN_SAFE_LENGTH = 16


class SecretKey:
    """An HMAC key that is read from `path`, or created there if it is missing. Without a path it is a one-time key."""

    def __init__(self, path: Path | None) -> None:
        self.is_stored = path is not None
        self._secret = _load_or_create_key(path) if path else secrets.token_bytes(_KEY_BYTES)

    def digest(self, *parts: str) -> bytes:
        """Return the HMAC-SHA256 of `parts`.

        This is part of the key format: any change here would give every stored key different surrogates.
        """
        message = "\x1f".join(parts).encode(errors="surrogatepass")
        return hmac.digest(self._secret, message, "sha256")

    def choose(self, options: Sequence[int], *parts: str) -> int:
        """Pick one of `options`. The same key and `parts` always pick the same one."""
        number = int.from_bytes(self.digest(*parts)[:8], "big")
        return options[number % len(options)]


def read_secret(path: Path) -> bytes:
    """Read a key or a token from a file.

    A text editor may add a byte-order mark or a line ending, or save the file as UTF-16. The secret stays the same.
    """
    content = require_file(path).read_bytes()
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        with suppress(UnicodeError):
            content = content.decode("utf-16").encode()
    secret = content.removeprefix(codecs.BOM_UTF8).strip()
    if not secret:
        raise UserError(f"{path} is empty. Restore the secret, or remove the file.")
    return secret


def _load_or_create_key(path: Path) -> bytes:
    with suppress(FileExistsError):
        _create_key(path)
    secret = read_secret(path)
    if secret.startswith(_PREFIX) and not secret.startswith(_VERSION_1_PREFIX):
        raise UserError(f"{path} is a key of a newer format. Upgrade bingli.")
    if len(secret) < _MIN_SAFE_LENGTH:
        warn(f"the key in {path} is short enough to guess. To get a strong key, pass a path that does not exist yet.")
    return secret


def _create_key(path: Path) -> None:
    """Write a random key that only its owner can read. Raise FileExistsError rather than replace a file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    with os.fdopen(descriptor, "wb") as stream:
        stream.write(_VERSION_1_PREFIX + secrets.token_hex(_KEY_BYTES).encode() + b"\n")
    say(f"created a new key in {path}. Keep it secret and back it up: the same key gives the same surrogates.")
