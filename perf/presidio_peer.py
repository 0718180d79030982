"""Run Presidio with its default settings, as a baseline. This script runs in a separate Python environment.

    PYTHON perf/presidio_peer.py full|patterns

It reads a JSON list of texts from standard input, and prints the spans and the CPU seconds as JSON.
"""

import json
import sys
import time
from typing import Any

import tldextract
from presidio_analyzer import AnalyzerEngine, BatchAnalyzerEngine, PatternRecognizer, RecognizerRegistry


def analyze_fully(texts: list[str]) -> tuple[list[Any], float]:
    """Run all recognisers, including the spaCy model. Return the results and the CPU seconds, without loading."""
    engine = BatchAnalyzerEngine(AnalyzerEngine())
    start = time.process_time()
    results = engine.analyze_iterator(texts, "en", batch_size=64)
    return results, time.process_time() - start


def analyze_with_patterns(texts: list[str]) -> tuple[list[Any], float]:
    """Run only the regular-expression recognisers. Return the results and the CPU seconds, without loading."""
    registry = RecognizerRegistry()
    registry.load_predefined_recognizers(languages=["en"])
    recognizers = [recognizer for recognizer in registry.recognizers if isinstance(recognizer, PatternRecognizer)]
    start = time.process_time()
    results = [
        [result for recognizer in recognizers for result in recognizer.analyze(text, recognizer.supported_entities)]
        for text in texts
    ]
    return results, time.process_time() - start


def main(mode: str) -> None:
    # The e-mail recogniser would otherwise download a list of domains.
    tldextract.extract = tldextract.TLDExtract(suffix_list_urls=())
    analyze = analyze_fully if mode == "full" else analyze_with_patterns
    results, seconds = analyze(json.load(sys.stdin))
    spans = [[[result.start, result.end, result.entity_type] for result in text_results] for text_results in results]
    json.dump({"seconds": seconds, "spans": spans}, sys.stdout)


if __name__ == "__main__":
    main(sys.argv[1])
