"""Data set statistics, error analysis, domain shift and label checks."""
