"""What the data are like, and where a tagger goes wrong."""
