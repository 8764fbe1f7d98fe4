"""Wire protocols, providers as data, and choosing between them."""
