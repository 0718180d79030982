"""Word2Vec and masked language modelling. Internal: the public API is `bingli`."""
