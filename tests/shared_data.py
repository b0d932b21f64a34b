"""Real benchmark rows live beside the checkout, under licences that keep them out of it."""

from pathlib import Path

import pytest

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

needs_data = pytest.mark.skipif(
    not DATA.is_dir(), reason="the real rows in ../shared/data are absent"
)
