"""Parts that every page and API route uses, and that know nothing of any app."""
