"""The detectors. Their interface is `redaction.detection.findings.Detector`."""
