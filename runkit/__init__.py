"""What every stage shares: errors, settings, folders, progress, pages. Internal: the public API is `bingli`."""
