"""The detectors. `redaction.findings.Detector` is their interface."""
