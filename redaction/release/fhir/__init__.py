"""De-identify FHIR R4 resources, for `redact` and for the HTTP service."""
