"""Train a de-identifier: its detectors, their fusion and the recall threshold. Start with `fit`."""
