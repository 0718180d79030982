"""One walker for each format. Each writes its file again, and changes only what the editor changes."""
