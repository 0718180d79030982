"""`serve`: de-identification over HTTP."""
