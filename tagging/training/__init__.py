"""Train a tagger: the plan, the loop, its batches, and data augmentation."""
