"""The networks behind a tagger, and the dictionary baseline."""
