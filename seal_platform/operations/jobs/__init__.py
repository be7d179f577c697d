"""The jobs that belong to the whole site."""
