"""One reader for each file format. Each yields records with the field names that the file uses."""
