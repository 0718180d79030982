"""Presidio with its defaults, for an environment of its own. Texts in as JSON, spans and seconds out.

PYTHON perf/presidio_peer.py full|patterns
"""

import json
import sys
import time
from typing import Any

import tldextract
from presidio_analyzer import AnalyzerEngine, BatchAnalyzerEngine, PatternRecognizer, RecognizerRegistry


def main(part: str) -> None:
    # Its e-mail recogniser would otherwise fetch a list of domains.
    tldextract.extract = tldextract.TLDExtract(suffix_list_urls=())
    texts = json.load(sys.stdin)
    if part == "full":
        engine = BatchAnalyzerEngine(AnalyzerEngine())
        start = time.process_time()
        found: list[Any] = engine.analyze_iterator(texts, "en", batch_size=64)
    else:
        registry = RecognizerRegistry()
        registry.load_predefined_recognizers(languages=["en"])
        patterns = [each for each in registry.recognizers if isinstance(each, PatternRecognizer)]
        start = time.process_time()
        found = [[hit for each in patterns for hit in each.analyze(text, each.supported_entities)] for text in texts]
    spans = [[[each.start, each.end, each.entity_type] for each in own] for own in found]
    json.dump({"seconds": time.process_time() - start, "spans": spans}, sys.stdout)


if __name__ == "__main__":
    main(sys.argv[1])
