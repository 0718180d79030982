"""How a de-identifier fares: its ablation, and how far new notes lie from those it learned from."""
