"""Where attention goes as a chain is written (Figure 4 of the paper)."""
