"""Replace PHI with masks, or with surrogates that are derived from a secret key."""
