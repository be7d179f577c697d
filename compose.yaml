# A site on PostgreSQL, Redis and two workers. See docs/deployment.md.
x-seal: &seal
  build:
    context: .
    args: [TORCH_INDEX]
  restart: unless-stopped
  init: true
  environment:
    DATABASE_URL: postgres://seal:${POSTGRES_PASSWORD:?put a password of letters and digits in .env}@database/seal
    CELERY_BROKER_URL: redis://broker/0
    SEAL_URL: ${SEAL_URL:-http://localhost:8000}
    SEAL_LOG_LEVEL: ${SEAL_LOG_LEVEL:-INFO}
    # Compose passes on only the variables that are listed. These come from .env or the shell, if they are set there.
    HF_TOKEN:
    SEAL_ALLOWED_HOSTS:
    SEAL_DEVICE:
    SEAL_HELPER_MODELS:
    SEAL_JOB_MEMORY_MB:
    SEAL_JOB_TIMEOUT:
    SEAL_OIDC_CLIENT_ID:
    SEAL_OIDC_CLIENT_SECRET:
    SEAL_OIDC_ISSUER:
    SEAL_OIDC_NAME:
    SEAL_OIDC_VERIFIED_DOMAINS:
    SEAL_SECRET_KEY:
    SEAL_STORAGE:
    SEAL_TIME_ZONE:
    AWS_ACCESS_KEY_ID:
    AWS_SECRET_ACCESS_KEY:
    AWS_SESSION_TOKEN:
    AWS_DEFAULT_REGION:
    AWS_ENDPOINT_URL:
  volumes:
    - data:/data
  depends_on:
    database:
      condition: service_healthy
    broker:
      condition: service_started

services:
  web:
    <<: *seal
    command: web --host 0.0.0.0
    ports:
      - 127.0.0.1:8000:8000
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8000/readyz')"]

  worker:
    <<: *seal
    command: worker
    deploy:
      replicas: 2

  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: seal
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, seal]
      interval: 5s

  broker:
    image: redis:7
    restart: unless-stopped
    # Jobs live in the database, so the broker has nothing to keep.
    command: [redis-server, --save, ""]

volumes:
  data:
  database:
