"""Turn stored tokens into the masked batches of each training step."""
