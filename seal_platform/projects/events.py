"""What projects tell the apps above them, and what they ask of them."""

from seal_platform.events import AppEvent, Provider
from seal_platform.projects.label_columns import LabelUse, Relabelling
from seal_platform.projects.models import Label, Project, User

# The person can no longer label in the project: they were removed, deactivated, or given a role that cannot label.
labeller_left: AppEvent[[Project, User]] = AppEvent()

# The project is hidden, and what it holds can go. With True, the sender waits for that however large it is.
project_deleted: AppEvent[[Project, bool]] = AppEvent()

# Labels have been renamed, merged, split or deleted, or that was undone. First come the locks that go before items'.
labels_locking: AppEvent[[Relabelling]] = AppEvent()
# Next, each app carries the change through its columns.
labels_changing: AppEvent[[Relabelling]] = AppEvent()
# Then, with every column in today's names, each does what follows from it.
labels_changed: AppEvent[[Relabelling]] = AppEvent()
# Each app adds to the list whatever of its own holds the label.
label_uses: AppEvent[[Label, list[LabelUse]]] = AppEvent()

# The name of each of the project's queues, by the path that its join links have as their `landing`.
queue_names_by_landing: Provider[[Project], dict[str, str]] = Provider()
# Whether the project has any items, whose labels would mean something else in another label mode.
holds_data: Provider[[Project], bool] = Provider()
