"""From stored tokens to masked batches: what each step sees."""
