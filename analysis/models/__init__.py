# Django finds the models through these imports. Code imports each from its own module.
from analysis.models import (  # noqa: F401
    analyses,
    causes,
    clusters,
    copies,
    drift,
    endpoints,
    groups,
    mislabels,
    pictures,
    prompts,
    rounds,
    runs,
    slices,
    targets,
)
