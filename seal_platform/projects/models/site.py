from fnmatch import fnmatchcase

from django.core.validators import MaxValueValidator
from django.db import models

NAMING_PROMPTS = [
    ("keywords", "Keywords and short examples"),
    ("paper", "The SEAL paper's prompt"),
    ("off", "No language model: keyword names only"),
]
MOST_JUDGED = 50_000


class SiteSettings(models.Model):
    """What only an administrator may set. There is one row at most; a blank model name means the default."""

    allowed_models = models.TextField(
        "Models that may be downloaded",
        default="*",
        blank=True,
        help_text="Hugging Face names, one a line. * matches anything, as in distilbert/*.",
    )
    encoder_model = models.CharField("Sentence encoder", max_length=500, blank=True)
    naming_model = models.CharField("Local naming model", max_length=500, blank=True)
    naming_prompt = models.CharField(max_length=10, choices=NAMING_PROMPTS, default="keywords")
    chat_url = models.CharField("Chat endpoint", max_length=500, blank=True)
    chat_model = models.CharField(max_length=200, blank=True)
    chat_key = models.CharField(max_length=500, blank=True)
    judge_model = models.CharField("Zero-shot model", max_length=500, blank=True)
    judge_by_chat = models.BooleanField(
        "Ask the chat endpoint instead", default=False, help_text="It is sent each text, in one call for each row."
    )
    judge_rows = models.PositiveIntegerField(
        "Rows to read for each analysis",
        default=3000,
        validators=[MaxValueValidator(MOST_JUDGED)],
        help_text="0 turns the judge off.",
    )
    images_url = models.CharField("Images endpoint", max_length=500, blank=True)
    images_model = models.CharField(max_length=200, blank=True)
    images_key = models.CharField(max_length=500, blank=True)
    diffusers_model = models.CharField("Local image model", max_length=500, blank=True)

    # Written by administrators, and never shown again.
    KEYS = ("chat_key", "images_key")

    @classmethod
    def load(cls) -> "SiteSettings":
        return cls.objects.filter(pk=1).first() or cls(pk=1)

    def allows_model(self, name: str) -> bool:
        return any(fnmatchcase(name.lower(), pattern.lower()) for pattern in self.allowed_models.split())
