"""What a judge without the image makes of a chain (Figures 6 and 7 of the paper)."""
