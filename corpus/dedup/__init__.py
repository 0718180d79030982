"""Find duplicate documents, repeated passages, and text that also occurs in a dev or test set."""
