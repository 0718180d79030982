"""The models behind a tagger: the token classifiers, their CRF, and the dictionary baseline."""
