"""One reader for each format. Each yields records with the names that the file uses."""
