"""The GPU path: attention in Triton, and decode steps replayed as CUDA graphs."""
