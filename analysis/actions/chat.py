"""The language model that this site is set to use."""

from functools import lru_cache

from django.conf import settings

from seal_analysis.chat import ChatModel, EndpointChat, LocalChat
from seal_analysis.naming import DEFAULT_NAMING_MODEL
from seal_platform.projects.models import SiteSettings
from seal_runner.adapters.hub import missing_libraries

# Kept, so that a worker loads the weights once.
_local_chat = lru_cache(maxsize=1)(LocalChat)


def site_chat() -> ChatModel | None:
    """The administrator's endpoint, else the local model, else None. Nothing is loaded until it is asked."""
    site = SiteSettings.load()
    if not has_chat(site):
        return None
    if site.chat_url:
        return EndpointChat(site.chat_url, site.chat_model, site.chat_key)
    return _local_chat(site.naming_model or DEFAULT_NAMING_MODEL)


def has_chat(site: SiteSettings) -> bool:
    """Whether `site_chat` gives a model, without importing its client."""
    return bool(site.chat_url) or (settings.SEAL_HELPER_MODELS and not missing_libraries())
