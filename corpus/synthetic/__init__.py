"""Made-up hospitals for the demo and the tests. Their wording is in the YAML files here."""
