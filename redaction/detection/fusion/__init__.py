"""From the detectors' findings to what is hidden: votes, boundaries, consistency within a patient, the recall dial."""
