"""What the corpus tells the apps above it."""

from seal_platform.corpus.models.selections import Selection
from seal_platform.events import Event

# There are new gold decisions on the selection's items, which whoever ranked it can learn from.
selection_reviewed: Event[[Selection]] = Event()
# The selection's entries have new ranks.
selection_reranked: Event[[Selection]] = Event()
