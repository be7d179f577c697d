"""What projects tell the apps above them, and what they ask of them."""

from seal_platform.events import AppEvent, Provider
from seal_platform.projects.models import Project, User

# The person can no longer label in the project: they were removed, deactivated, or given a role that cannot label.
labeller_left: AppEvent[[Project, User]] = AppEvent()

# The name of each of the project's queues, by the path that its join links have as their `landing`.
queue_names_by_landing: Provider[[Project], dict[str, str]] = Provider()
