"""What takes the place of PHI: masks, or surrogates that follow from a secret key."""
