"""The speed benchmark: our interfaces beside `generate` and vLLM, on the same calls."""
