"""Search finished output for identifiers. It reads files with its own code, so a rewriter's blind spot is not its own."""
