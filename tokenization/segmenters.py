"""The two word segmenters: rjieba, a Rust port of jieba, and jieba itself, which takes a user dictionary."""

import io
import warnings
from collections.abc import Callable, Iterable
from typing import Any

import xxhash

from corpus.readers.encoding import is_undecoded, open_text
from corpus.readers.source import Source
from runkit.errors import UserError
from runkit.extras import import_extra
from runkit.files import require_file
from tokenization.settings import SegmenterSettings


def read_user_dictionary(settings: SegmenterSettings) -> str:
    """Return the text of --jieba-dictionary, if there is one. Also check that the segmenter is installed."""
    if settings.segmenter == "jieba":
        _import_jieba()
    if settings.jieba_dictionary is None:
        return ""
    with open_text(Source(require_file(settings.jieba_dictionary)), None) as stream:
        text = stream.read()
    if is_undecoded(text):
        raise UserError(f"{settings.jieba_dictionary}: some bytes are not valid in its encoding. Save it as UTF-8.")
    return text


def dictionary_fingerprint(user_dictionary: str) -> str:
    return xxhash.xxh3_128_hexdigest(user_dictionary.encode()) if user_dictionary else ""


def load_segmenter(name: str, words: Iterable[str], user_dictionary: str) -> Callable[[str], list[str]]:
    """Return a function that cuts a text into words, and that also knows `words`."""
    if name == "rjieba":
        import rjieba

        port = rjieba.Jieba()
        for word in words:
            if not port.has_word(word):
                port.add_word(word, None, None)
        return port.cut

    jieba = _import_jieba().Tokenizer()
    # Left to itself, jieba would load a cache from the shared temporary folder, which another user can replace.
    jieba.FREQ, jieba.total = jieba.gen_pfdict(jieba.get_dict_file())
    jieba.initialized = True
    for word in words:
        if not jieba.FREQ.get(word):
            jieba.add_word(word)
    jieba.load_userdict(io.StringIO(user_dictionary))
    return jieba.lcut


def _import_jieba() -> Any:
    # jieba is older than Python's checks of escape sequences, and than the end of pkg_resources.
    with warnings.catch_warnings(action="ignore"):
        return import_extra("jieba", "jieba", "--segmenter jieba")
