"""The local engine: continuous batching over the stock transformers model classes."""
