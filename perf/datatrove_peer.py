"""The baseline for near-duplicate removal: datatrove's own four MinHash steps, on all cores.

It runs in a separate environment (`make perf-peer`), because those steps need xxhash 3 and spaCy.

    python datatrove_peer.py INPUT_FOLDER OUT WORKERS
"""

import sys

from datatrove.executor.local import LocalPipelineExecutor
from datatrove.pipeline.dedup import minhash
from datatrove.pipeline.readers import JsonlReader
from datatrove.pipeline.writers import JsonlWriter


def main(notes: str, out: str, workers: int) -> None:
    """Deduplicate the JSON Lines files in the folder `notes` into `OUT/kept`."""
    config = minhash.MinhashConfig()
    compute_signatures = [JsonlReader(notes), minhash.MinhashDedupSignature(f"{out}/signatures", config, language="zh")]
    find_pairs = [minhash.MinhashDedupBuckets(f"{out}/signatures", f"{out}/buckets", config=config)]
    cluster_pairs = [minhash.MinhashDedupCluster(f"{out}/buckets", f"{out}/remove", config=config)]
    write_kept = [
        JsonlReader(notes),
        minhash.MinhashDedupFilter(f"{out}/remove"),
        JsonlWriter(f"{out}/kept", compression=None),
    ]

    steps = [(compute_signatures, workers), (find_pairs, config.num_buckets), (cluster_pairs, 1), (write_kept, workers)]
    for number, (pipeline, num_tasks) in enumerate(steps):
        executor = LocalPipelineExecutor(
            pipeline,
            tasks=num_tasks,
            workers=min(workers, num_tasks),
            logging_dir=f"{out}/logs/{number}",
            start_method="fork",
        )
        executor.run()


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]))
