"""What a checkpoint has memorised of its patients."""
