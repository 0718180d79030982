"""Text to tokens with offsets and word boundaries. Internal: the public API is `bingli`."""
