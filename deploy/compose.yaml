# docker compose -f deploy/compose.yaml up --build -d
name: mudbug

services:
  gateway:
    build: { context: .., dockerfile: deploy/Dockerfile }
    restart: unless-stopped
    init: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 40s
    env_file: [{ path: .env, required: false }] # providers' keys
    volumes: ["home:/data"]

  nginx:
    image: nginx:stable-alpine
    restart: unless-stopped
    ports: ["127.0.0.1:18789:80"] # set up TLS in nginx.conf before you widen this
    volumes:
      - ./nginx.conf:/etc/nginx/conf.d/default.conf:ro
      - ./upstream.conf:/etc/nginx/conf.d/upstream.conf:ro
    networks: { default: { ipv4_address: 172.30.89.2 } }
    depends_on:
      gateway: { condition: service_healthy, restart: true }

networks:
  default:
    ipam: { config: [{ subnet: 172.30.89.0/24, ip_range: 172.30.89.128/25 }] }

volumes:
  home:
