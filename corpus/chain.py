"""Open the corpora that `--after` names, and all that they in turn were built after."""

from pathlib import Path

from corpus.settings import CorpusSettings
from corpus.store import Corpus, find_corpus, is_corpus_folder
from runkit.errors import UserError
from runkit.manifest import link_target, link_to
from runkit.progress import warn_once

# With other values for these, one note is cleaned into two different texts.
_TEXT_RULES = {"mojibake", "markup", "entities", "controls", "placeholders", "whitespace"}


def open_named_corpora(settings: CorpusSettings) -> list[Corpus]:
    """Open the folders of `--after`. The --out of `run` stands for its corpus."""
    named = [Corpus(path / "corpus" if is_corpus_folder(path / "corpus") else path) for path in settings.after]
    merged = {fingerprint for corpus in named for fingerprint in corpus.manifest["resolved"].get("merged", [])}
    # A merged corpus takes the place of its inputs, and so ends a chain whose older months have been deleted.
    return [corpus for corpus in named if corpus.fingerprint not in merged or corpus.manifest["resolved"].get("merged")]


def open_chain(named: list[Corpus], settings: CorpusSettings) -> list[Corpus]:
    """Return `named` and the corpora before them, each once and oldest first."""
    chain: dict[str, Corpus] = {}
    for corpus in named:
        for link in corpus.manifest["resolved"].get("after", []):
            if link["fingerprint"] not in chain:
                chain[link["fingerprint"]] = _follow(corpus, link, named)
        chain[corpus.fingerprint] = corpus
        _warn_if_not_comparable(corpus, settings)
    return list(chain.values())


def chain_links(chain: list[Corpus], out: Path) -> list[dict[str, str]]:
    """Return what the manifest of the corpus in `out` stores about the corpora before it."""
    return [{"fingerprint": corpus.fingerprint, "folder": link_to(corpus.folder, out)} for corpus in chain]


def _follow(corpus: Corpus, link: dict[str, str], named: list[Corpus]) -> Corpus:
    folder = link_target(corpus.folder, link["folder"])
    earlier = find_corpus(link["fingerprint"], [folder, *(other.folder for other in named)])
    if earlier is None:
        raise UserError(
            f"{corpus.folder} was built after {folder}, which is gone or has changed. Give its new location with "
            "another --after ('corpus.after' in a recipe). If it was deleted, merge the corpora that remain with "
            "`bingli corpus`, and give that."
        )
    return earlier


def _warn_if_not_comparable(corpus: Corpus, settings: CorpusSettings) -> None:
    if corpus.surrogate_key:
        warn_once(f"{corpus.folder} is de-identified, so raw notes will not match it. Give its original as --after.")
        return
    stored = CorpusSettings.defaults() | corpus.manifest["settings"]
    changed_rules = set(stored["without"]).symmetric_difference(settings.without)
    if stored["simplify"] != settings.simplify or changed_rules & _TEXT_RULES:
        warn_once(f"{corpus.folder} was cleaned with another --simplify or --without, so some duplicates may remain")
