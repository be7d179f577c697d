"""Settings, all taken from the environment. docs/deployment.md lists the variables."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ
from csp.constants import NONE, SELF
from django.core.exceptions import ImproperlyConfigured

from seal_platform.errors import MissingExtra
from seal_platform.extras import has_extra
from seal_platform.home import prepare_home, stored_secret_key

env = environ.Env()
PACKAGE = Path(__file__).resolve().parent

SEAL_HOME = prepare_home()
# The address that people type, once the site is reachable beyond this machine.
SEAL_URL = env.str("SEAL_URL", "").rstrip("/")
# Off: TF-IDF and keywords stand in for the sentence encoder and the naming model, and neither is downloaded.
SEAL_HELPER_MODELS = env.bool("SEAL_HELPER_MODELS", True)
# Seconds without a heartbeat after which a job's worker counts as dead.
SEAL_JOB_TIMEOUT = env.float("SEAL_JOB_TIMEOUT", 60)
# A job's process may use this much memory before the job fails. 0 means no limit.
SEAL_JOB_MEMORY_MB = env.int("SEAL_JOB_MEMORY_MB", 0)
CELERY_BROKER_URL = env.str("CELERY_BROKER_URL", "")
# Celery was once part of every install. A site that has lost it goes on working, and its commands say why it polls.
BROKER_WARNING = ""
if CELERY_BROKER_URL and not has_extra("redis"):
    CELERY_BROKER_URL = ""
    BROKER_WARNING = f"Workers poll the database for now. {MissingExtra('redis', 'CELERY_BROKER_URL')}"

DEBUG = env.bool("SEAL_DEBUG", False)
SECRET_KEY = env.str("SEAL_SECRET_KEY", "") or stored_secret_key(SEAL_HOME)
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *env.list("SEAL_ALLOWED_HOSTS", default=[])]
if SEAL_URL:
    ALLOWED_HOSTS.append(urlsplit(SEAL_URL).hostname or "")
    CSRF_TRUSTED_ORIGINS = [SEAL_URL]
if SEAL_URL.startswith("https://"):
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_REDIRECT_EXEMPT = [r"^healthz$", r"^readyz$", r"^metrics$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
    ALLAUTH_TRUSTED_PROXY_COUNT = 1

# Lowest first. Each has its pages in `views`, its routes in `api` and any background work in `jobs`.
SEAL_APPS = [
    "seal_platform.projects",
    "seal_platform.jobs",
    "seal_platform.corpus",
    "analysis",
    "annotations",
    "suites",
    "seal_overview",
]
INSTALLED_APPS = [
    "seal_platform",
    *SEAL_APPS,
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "allauth",
    "allauth.account",
    "allauth.socialaccount",
    "allauth.socialaccount.providers.openid_connect",
    "django_htmx",
    "rest_framework",
    "drf_spectacular",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "seal_platform.operations.metrics.MeasuringMiddleware",
    "csp.middleware.CSPMiddleware",
    "seal_platform.projects.idempotency.IdempotencyMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "seal_platform.web.show_once.ShowOnceMiddleware",
    "seal_platform.web.refusals.RefusalMiddleware",
]
ROOT_URLCONF = "seal_platform.urls"
WSGI_APPLICATION = "seal_platform.wsgi.application"

# A checkout keeps the templates at its top; a wheel carries them inside the package.
_templates = PACKAGE / "templates" if (PACKAGE / "templates").is_dir() else PACKAGE.parent / "templates"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_templates],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
            "builtins": [
                "django.templatetags.static",
                "django.contrib.humanize.templatetags.humanize",
                "seal_platform.web.tags",
                "seal_platform.corpus.templatetags.version_links",
            ],
        },
    }
]
FORM_RENDERER = "seal_platform.web.forms.Renderer"

DATABASES = {"default": env.db_url_config(env.str("DATABASE_URL", "") or "sqlite://:memory:")}
_database: dict[str, Any] = DATABASES["default"]
_database.update(CONN_MAX_AGE=600, CONN_HEALTH_CHECKS=True)
if not env.str("DATABASE_URL", ""):
    _database["NAME"] = str(SEAL_HOME / "seal.sqlite3")
if "postgres" in _database["ENGINE"] and not has_extra("postgres") and not find_spec("psycopg2"):
    raise ImproperlyConfigured(MissingExtra("postgres", "A PostgreSQL database in DATABASE_URL"))
if "sqlite" in _database["ENGINE"]:
    _database["OPTIONS"] = {
        # A deferred transaction that turns into a write fails at once when another writer got there first.
        "transaction_mode": "IMMEDIATE",
        "timeout": 20,
        # FULL: an acknowledged answer survives a power cut.
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA cache_size=-32000",
    }
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

STORAGES: dict[str, dict[str, Any]] = {
    "default": {
        "BACKEND": "seal_platform.jobs.storage.DurableFolder",
        "OPTIONS": {"location": env.str("SEAL_STORAGE", "") or str(SEAL_HOME / "files")},
    },
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
if env.str("SEAL_STORAGE", "").startswith("s3://"):
    if not has_extra("s3"):
        raise ImproperlyConfigured(MissingExtra("s3", "A bucket in SEAL_STORAGE"))
    _bucket = urlsplit(env.str("SEAL_STORAGE"))
    STORAGES["default"] = {
        "BACKEND": "storages.backends.s3.S3Storage",
        # Downloads above the limit go to disk and not to memory.
        "OPTIONS": {"bucket_name": _bucket.netloc, "location": _bucket.path.strip("/"), "max_memory_size": 2**24},
    }
STATIC_URL = "/static/"
# Served straight from the packages, so an installation has no collectstatic step.
WHITENOISE_USE_FINDERS = True
DATA_UPLOAD_MAX_MEMORY_SIZE = 64 * 2**20
DATA_UPLOAD_MAX_NUMBER_FIELDS = 20_000
DATA_UPLOAD_MAX_NUMBER_FILES = 20_000

AUTH_USER_MODEL = "projects.User"
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = ACCOUNT_LOGOUT_REDIRECT_URL = "account_login"
LOGIN_REDIRECT_URL = "projects:list"
ACCOUNT_ADAPTER = "seal_platform.projects.sign_in.ClosedSignUp"
ACCOUNT_LOGIN_METHODS = {"email"}
ACCOUNT_SIGNUP_FIELDS = ["email*", "password1*"]
ACCOUNT_USER_MODEL_USERNAME_FIELD = None
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_SESSION_REMEMBER = True
SOCIALACCOUNT_ADAPTER = "seal_platform.projects.sign_in.SingleSignOn"
SOCIALACCOUNT_EMAIL_AUTHENTICATION = SOCIALACCOUNT_EMAIL_AUTHENTICATION_AUTO_CONNECT = True
# A link and not a form, because the Content-Security-Policy lets no form lead to another site.
SOCIALACCOUNT_LOGIN_ON_GET = True
if _issuer := env.str("SEAL_OIDC_ISSUER", ""):
    # Addresses in these domains count as verified. Microsoft Entra ID never says that an address is.
    _domains = env.str("SEAL_OIDC_VERIFIED_DOMAINS", "").replace(",", " ").replace("@", " ").split()
    if _domains and {"common", "organizations", "consumers"} & set(urlsplit(_issuer.lower()).path.split("/")):
        raise ImproperlyConfigured(
            "SEAL_OIDC_ISSUER lets in people of any organisation, who could claim an address in "
            "SEAL_OIDC_VERIFIED_DOMAINS. Use the issuer that holds your own tenant's id."
        )
    _provider = {
        "provider_id": "sso",
        "name": env.str("SEAL_OIDC_NAME", "") or "single sign-on",
        "client_id": env.str("SEAL_OIDC_CLIENT_ID"),
        "secret": env.str("SEAL_OIDC_CLIENT_SECRET"),
        "settings": {"server_url": _issuer, "oauth_pkce_enabled": True, "verified_email": _domains},
    }
    SOCIALACCOUNT_PROVIDERS = {"openid_connect": {"APPS": [_provider]}}
# Cookies ignore ports, so the default names would clash with any other Django site on localhost.
SESSION_COOKIE_NAME = "seal_session"
CSRF_COOKIE_NAME = "seal_csrf"
CSRF_FAILURE_VIEW = "seal_platform.web.unsent_forms.csrf_failure"

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [SELF],
        "img-src": [SELF, "data:"],
        "object-src": [NONE],
        "base-uri": [NONE],
        "form-action": [SELF],
        "frame-ancestors": [NONE],
    }
}

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "seal_platform.projects.authentication.BearerAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_PARSER_CLASSES": [
        "seal_platform.web.json_bodies.ShallowJSONParser",
        "rest_framework.parsers.FormParser",
        "rest_framework.parsers.MultiPartParser",
    ],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_SCHEMA_CLASS": "seal_platform.projects.openapi.RouteSchema",
    "EXCEPTION_HANDLER": "seal_platform.web.refusals.api_exception_handler",
    "TEST_REQUEST_DEFAULT_FORMAT": "json",
    # Exports take ?format= themselves.
    "URL_FORMAT_OVERRIDE": None,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "SEAL Platform",
    "VERSION": "1",
    "SERVE_INCLUDE_SCHEMA": False,
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "COMPONENT_SPLIT_REQUEST": True,
    # Choices stay inline: many unrelated fields are called "kind" or "state".
    "POSTPROCESSING_HOOKS": [],
}

USE_I18N = False
TIME_ZONE = env.str("SEAL_TIME_ZONE", "UTC")

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"line": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "line"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "ERROR"},
        "waitress.queue": {"level": "ERROR"},
        "seal_platform": {"level": env.str("SEAL_LOG_LEVEL", "WARNING")},
    },
}
