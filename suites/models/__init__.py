# Django finds the models through these imports. Code imports each from its own module.
from suites.models import baselines, behaviour, limits, results, suites, versions  # noqa: F401
