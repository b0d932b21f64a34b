"""Accuracy when the images leave the cache part way through a chain (Figure 5 of the paper)."""
