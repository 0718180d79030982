"""One rewriter for each file format. Each writes its file again, and changes only what the `Editor` changes."""
