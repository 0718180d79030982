"""The fine-tuning loop and the generalisation methods."""
