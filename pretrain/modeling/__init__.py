"""BERT on packed documents, computed with the weights of the stock transformers modules."""
