"""The peer for near-duplicate removal: datatrove's own four MinHash steps, on all cores.

It runs in an environment of its own (`make perf-peer`), because those steps need xxhash 3 and spaCy.

    python datatrove_peer.py INPUT_FOLDER OUT WORKERS
"""

import sys

from datatrove.executor.local import LocalPipelineExecutor
from datatrove.pipeline.dedup import minhash
from datatrove.pipeline.readers import JsonlReader
from datatrove.pipeline.writers import JsonlWriter


def main(notes: str, out: str, workers: int) -> None:
    config = minhash.MinhashConfig()
    steps = [
        ([JsonlReader(notes), minhash.MinhashDedupSignature(f"{out}/signatures", config, language="zh")], workers),
        ([minhash.MinhashDedupBuckets(f"{out}/signatures", f"{out}/buckets", config=config)], config.num_buckets),
        ([minhash.MinhashDedupCluster(f"{out}/buckets", f"{out}/remove", config=config)], 1),
        (
            [
                JsonlReader(notes),
                minhash.MinhashDedupFilter(f"{out}/remove"),
                JsonlWriter(f"{out}/kept", compression=None),
            ],
            workers,
        ),
    ]
    for number, (pipeline, tasks) in enumerate(steps):
        LocalPipelineExecutor(pipeline, tasks, min(workers, tasks), f"{out}/logs/{number}", start_method="fork").run()


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]))
