"""What the backends do alike with their settings."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from tts_graph.backends.base import BackendError


def require_positive(**settings: float | None) -> None:
    for name, value in settings.items():
        if value is not None and not value > 0:
            raise BackendError(f"{name} must be above 0, not {value}")


def settings_digest(settings: Mapping[str, Any]) -> str:
    """Stands for settings in an identity, which is stored, when they might hold a secret."""
    text = json.dumps(settings, sort_keys=True, default=lambda value: type(value).__name__)
    return hashlib.sha256(text.encode()).hexdigest()[:16]
