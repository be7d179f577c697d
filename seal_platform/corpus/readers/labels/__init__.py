"""From label cells to labels."""
