"""Turn the detectors' findings into decisions about what to hide. Start with `resolver`, which runs every step."""
