"""Search finished output for identifiers. It shares no parsing with the rewriters, and so none of their faults."""
