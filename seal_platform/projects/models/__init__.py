from seal_platform.projects.models.credentials import ApiToken, Invitation, SignInLink
from seal_platform.projects.models.label_changes import LabelChange, OriginalLabels
from seal_platform.projects.models.projects import Event, Label, Membership, Mode, Project, Removal, Role
from seal_platform.projects.models.site import SiteSettings
from seal_platform.projects.models.submissions import Submission
from seal_platform.projects.models.users import User

__all__ = [
    "ApiToken", "Event", "Invitation", "Label", "LabelChange", "Membership", "Mode", "OriginalLabels", "Project",
    "Removal", "Role", "SignInLink", "SiteSettings", "Submission", "User",
]  # fmt: skip
