"""Which of the optional parts in pyproject.toml are installed."""

from importlib.util import find_spec

MODULES = {
    "models": ["torch", "transformers"],
    "hub": ["datasets"],
    "images": ["torch", "diffusers"],
    "image-endpoint": ["PIL"],
    "postgres": ["psycopg"],
    "redis": ["celery", "redis"],
    "s3": ["storages", "boto3"],
}


def has_extra(extra: str) -> bool:
    """Imports nothing, since some of these take seconds to load."""
    return all(map(find_spec, MODULES[extra]))
