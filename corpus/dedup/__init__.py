"""Find repeated documents, repeated passages, and text that belongs to a benchmark."""
