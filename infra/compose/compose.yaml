# podpath with its own Postgres and Redis. Copy .env.example to .env, fill it in, and then:
#   docker compose up -d                    on 127.0.0.1:8787
#   docker compose --profile tls up -d      on https://PODPATH_DOMAIN, with a certificate from Let's Encrypt
name: podpath

x-podpath: &podpath
  image: podpath
  build:
    context: ../..
    dockerfile: infra/docker/service.Dockerfile
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  stop_grace_period: 30s
  environment:
    DATABASE_URL: postgres://podpath:${POSTGRES_PASSWORD:?set it in .env}@postgres/podpath
    REDIS_URL: redis://redis
    PODPATH_ADMIN_KEY: ${PODPATH_ADMIN_KEY:?set it in .env}
    PODPATH_ENCRYPTION_KEYS: ${PODPATH_ENCRYPTION_KEYS:?set it in .env}
    PODPATH_OPERATOR_KEY: ${PODPATH_OPERATOR_KEY:-}
    PODPATH_PUBLIC_URL: ${PODPATH_DOMAIN:+https://${PODPATH_DOMAIN}}
    PODPATH_TRUSTED_PROXIES: ${PODPATH_DOMAIN:+1}
    PODPATH_ALLOW_PRIVATE_WEBHOOKS: ${PODPATH_ALLOW_PRIVATE_WEBHOOKS:-}
    PODPATH_HEARTBEAT_URL: ${PODPATH_HEARTBEAT_URL:-}
    PODPATH_REPORTER_CHART: ${PODPATH_REPORTER_CHART:-}
    PODPATH_REPORTER_IMAGE: ${PODPATH_REPORTER_IMAGE:-}
    PODPATH_WORKER_PORT: "8787"
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_started
  healthcheck:
    test: [CMD, node, -e, "fetch('http://127.0.0.1:8787/readyz').then((reply) => process.exit(reply.ok ? 0 : 1))"]
    interval: 15s
    timeout: 5s

services:
  api:
    <<: *podpath
    command: [api]
    ports: ["127.0.0.1:8787:8787"]

  worker:
    <<: *podpath
    command: [worker]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: podpath
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=podpath]
      interval: 5s

  # It carries only wake-ups, so it keeps nothing on disk.
  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, "", --maxmemory-policy, noeviction]

  proxy:
    profiles: [tls]
    image: caddy:2
    restart: unless-stopped
    command: [caddy, reverse-proxy, --from, "${PODPATH_DOMAIN:-localhost}", --to, "api:8787"]
    ports: ["80:80", "443:443"]
    volumes: [certificates:/data]

volumes:
  postgres:
  certificates:
