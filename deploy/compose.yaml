# Recado on PostgreSQL. docs/installing.md shows how to make the .env file beside this one.
name: recado

services:
  recado:
    build: ..
    restart: unless-stopped
    depends_on:
      postgres:
        condition: service_healthy
    environment:
      RECADO_DATABASE: postgres://recado:${POSTGRES_PASSWORD:?set it in .env}@postgres/recado?sslmode=disable
      RECADO_ADMIN_KEY: ${RECADO_ADMIN_KEY:?set it in .env}
      RECADO_MASTER_KEY: ${RECADO_MASTER_KEY:?set it in .env}
      RECADO_PUBLIC_URL: ${RECADO_PUBLIC_URL:-http://localhost:8080}
    ports:
      - 127.0.0.1:8080:8080
    stop_grace_period: 30s # longer than --shutdown-timeout
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: recado
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Use TCP: the temporary server of the first start listens only on its Unix socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=recado]
      interval: 2s
      retries: 30

volumes:
  postgres:
