"""De-identify FHIR R4, for files and for the service."""
