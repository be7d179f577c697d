"""Curated and behavioural regression suites, their versions and results."""
