# Django finds the models through these imports. Code imports each from its own module.
from analysis.models import analyses, clusters, groups, mislabels, pictures, runs, slices  # noqa: F401
