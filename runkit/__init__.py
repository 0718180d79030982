"""What every stage shares: errors, settings, output folders, progress and pages. Internal: the public API is `bingli`."""
