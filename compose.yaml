# A site on PostgreSQL, Redis and two workers. See docs/deployment.md.
x-seal: &seal
  build: .
  restart: unless-stopped
  init: true
  environment:
    DATABASE_URL: postgres://seal:${POSTGRES_PASSWORD:?put a password of letters and digits in .env}@database/seal
    CELERY_BROKER_URL: redis://broker/0
    SEAL_URL: ${SEAL_URL:-http://localhost:8000}
    SEAL_LOG_LEVEL: INFO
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
