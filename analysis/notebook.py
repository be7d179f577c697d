"""Another name for `seal_platform.notebook`, which a user's own `analysis.py` cannot shadow."""

from seal_platform.notebook import Result, analyze

__all__ = ["Result", "analyze"]
