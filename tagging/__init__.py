"""Fine-tune, score and compare taggers. This package is internal: the public API is `bingli`."""
