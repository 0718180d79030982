"""Speed benchmarks. Each times bingli beside a tuned peer in one run."""
