from typing import Any
from urllib.parse import urlsplit

from django.db import transaction

from seal_platform.errors import BadInput
from seal_platform.projects.access import require_admin
from seal_platform.projects.actions.events import record
from seal_platform.projects.models import SiteSettings, User


def _is_web_address(address: str) -> bool:
    try:
        parts = urlsplit(address)
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.hostname)


@transaction.atomic
def update_site(admin: User, **changes: Any) -> SiteSettings:
    require_admin(admin)
    site = SiteSettings.load()
    changed = [field for field, value in changes.items() if getattr(site, field) != value]
    for field in changed:
        setattr(site, field, changes[field])
    for service in ("chat", "images"):
        address = getattr(site, f"{service}_url")
        if address and not _is_web_address(address):
            raise BadInput(f"The {service} endpoint must be a web address, such as http://localhost:11434/v1.")
        if address and not getattr(site, f"{service}_model"):
            raise BadInput(f"Name the model that the {service} endpoint should use.")
        if not address:
            setattr(site, f"{service}_key", "")
    if site.judge_by_chat and not site.chat_url:
        raise BadInput("The judge of labels is set to ask the chat endpoint. Give its address, or use the model.")
    site.save()
    # Names only: two of the values are keys.
    record(None, admin, "site.changed", f"changed the site's settings: {', '.join(changed) or 'nothing'}")
    return site
