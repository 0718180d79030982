"""Write de-identified copies of files and FHIR resources."""
