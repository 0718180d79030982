"""The masked-language-model training loop and its parts."""
