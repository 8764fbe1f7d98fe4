# docker compose -f deploy/arena/compose.yaml up --build -d
name: mudbug-arena

x-arena: &arena
  build: { context: ../.., dockerfile: deploy/arena/Dockerfile, target: arena }
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  ulimits: { nofile: 65536 }
  networks: [pond]

services:
  # For another process, add a service here and a `server` line in nginx.conf.
  arena-1: *arena
  arena-2: *arena

  nginx:
    build: { context: ../.., dockerfile: deploy/arena/Dockerfile, target: page }
    restart: unless-stopped
    ports: ["${ARENA_PORT:-8080}:80"]
    ulimits: { nofile: 65536 }
    networks: [default, pond]
    depends_on:
      arena-1: { condition: service_healthy, restart: true }
      arena-2: { condition: service_healthy, restart: true }

networks:
  pond:
    internal: true # the game has no need to call out
