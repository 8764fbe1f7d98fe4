# Put MUDBUG_TOKEN, POSTGRES_PASSWORD and your provider's key in deploy/cluster/.env, then:
# docker compose -f deploy/cluster/compose.yaml up --build -d
name: mudbug-cluster

x-node: &node
  build: { context: ../.., dockerfile: deploy/Dockerfile, args: { EXTRAS: "cluster,documents,mail,mcp" } }
  restart: unless-stopped
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 40s
  env_file: [.env]
  environment: { MUDBUG_TOKEN: "${MUDBUG_TOKEN:?every node needs the same token}" }
  volumes: ["shared:/shared", "./config.toml:/first-config.toml:ro"]
  entrypoint: [sh, -ec]
  command:
    - |
      mkdir -p /shared/state
      flock /shared/state sh -c 'test -e "$$0" || install -m 600 /first-config.toml "$$0"' /shared/state/config.toml
      ln -sf /shared/state/config.toml /data/config.toml
      exec mudbug serve
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_started }

services:
  node-1: *node
  node-2: *node
  node-3: *node

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment: { POSTGRES_USER: mudbug, POSTGRES_PASSWORD: "${POSTGRES_PASSWORD:?}" }
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck: { test: ["CMD", "pg_isready", "-h", "127.0.0.1", "-U", "mudbug"], interval: 2s }

  redis:
    image: redis:7-alpine
    restart: unless-stopped
    command: ["redis-server", "--save", "", "--maxmemory", "256mb", "--maxmemory-policy", "allkeys-lru"]

  nginx:
    image: nginx:stable-alpine
    restart: unless-stopped
    ports: ["127.0.0.1:18789:80"] # set up TLS in ../nginx.conf before you widen this
    volumes:
      - ../nginx.conf:/etc/nginx/conf.d/default.conf:ro
      - ./upstream.conf:/etc/nginx/conf.d/upstream.conf:ro
    networks: { default: { ipv4_address: 172.30.90.2 } }
    depends_on: [node-1, node-2, node-3]

networks:
  default:
    ipam: { config: [{ subnet: 172.30.90.0/24, ip_range: 172.30.90.128/25 }] }

volumes:
  shared:
  database:
