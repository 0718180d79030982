"""Word vectors and note embeddings: training them, using them and scoring them."""
