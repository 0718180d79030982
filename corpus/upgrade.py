"""Continue a corpus that was begun before bingli read RTF, PDF and HL7 files, without those files.

Its manifest has a fingerprint of only the files that it read, and its finished shards hold only those.
"""

from dataclasses import replace
from pathlib import Path

from corpus.benchmark import without_added_formats
from corpus.inputs import READERS_INPUT, CorpusInputs
from corpus.readers.file_formats import is_added_format
from corpus.settings import CorpusSettings
from corpus.store import CORPUS
from runkit.manifest import describe_changes
from runkit.progress import warn
from runkit.stage import previous_manifests


def match_previous_run(inputs: CorpusInputs, out: Path, settings: CorpusSettings) -> CorpusInputs:
    """Return the inputs as an earlier release saw them, if `out` holds its run on them. Otherwise return `inputs`."""
    old_manifests = [
        manifest for manifest in previous_manifests(out, CORPUS) if READERS_INPUT not in manifest["inputs"]
    ]
    if not old_manifests:
        return inputs
    old_inputs = replace(
        inputs,
        files=[file for file in inputs.files if not is_added_format(file.source)],
        excluded=inputs.excluded and without_added_formats(inputs.excluded),
        readers_version="",
    )
    fingerprints = old_inputs.fingerprints()
    if all(describe_changes(manifest, settings, fingerprints) for manifest in old_manifests):
        return inputs
    if num_skipped := len(inputs.files) - len(old_inputs.files):
        warn(
            f"{out} was begun by an earlier bingli, so it leaves out {num_skipped:,} RTF, PDF or HL7 file(s). "
            "To include them, choose another --out."
        )
    return old_inputs
