"""Start a command on many processes or nodes. Internal: the public API is `bingli`."""
