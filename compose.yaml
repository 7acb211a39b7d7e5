# POSTGRES_PASSWORD=... docker compose up --build
services:
  patchlane:
    build: .
    init: true
    hostname: patchlane
    depends_on:
      postgres: {condition: service_healthy}
    environment:
      PATCHLANE_DATABASE: postgres://patchlane@postgres/patchlane
      PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password}
    configs:
      - {source: server, target: /etc/patchlane/server.yaml}
    ports: ["127.0.0.1:8080:8080"]
    # bubblewrap needs user namespaces and a /proc of its own, which Docker's defaults forbid.
    security_opt: [seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]
    stop_grace_period: 20s

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: patchlane
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password}
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, patchlane]
      interval: 2s
      retries: 30
    volumes: ["database:/var/lib/postgresql/data"]

configs:
  server:
    content: |
      # The port is published on the host's loopback only. Put a proxy that ends TLS in front of it.
      listen: 0.0.0.0:8080
      behind_proxy: true

volumes:
  database:
