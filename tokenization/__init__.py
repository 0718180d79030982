"""Turn text into tokens with character offsets and word boundaries.

Start with `build.tokenize_corpus`, the `tokenize` stage. This package is internal; the public API is `bingli`.
"""
