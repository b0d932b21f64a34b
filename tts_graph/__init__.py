"""Test-time scaling for vision-language models."""
