# Django finds the models through these imports. Code imports each from its own module.
from annotations.models import answers, calculations, proposals, queues, screenfuls, suggestions, tasks  # noqa: F401
