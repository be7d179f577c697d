"""Another name for `seal_platform.notebook`, which a user's own `analysis.py` cannot shadow."""

from seal_platform.notebook import ModelSpec, Result, analyze, estimate

__all__ = ["ModelSpec", "Result", "analyze", "estimate"]
