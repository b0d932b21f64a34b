"""The paper's analyses. Each measures beside an evaluation, and has a view of what it stored."""
