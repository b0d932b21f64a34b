"""Strategies behind OpenAI's chat completions protocol. `app` is where a request comes in."""
