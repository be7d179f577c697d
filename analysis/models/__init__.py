# Django finds the models through these imports. Code imports each from its own module.
from analysis.models import analyses, clusters, endpoints, groups, mislabels, pictures, prompts, runs, slices, targets  # noqa: F401
