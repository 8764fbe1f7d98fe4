# Built from the repository's root; compose.yaml picks the target.
FROM python:3.13-slim AS build
COPY . /source
RUN python -m venv /opt/mudbug \
    && /opt/mudbug/bin/pip install --no-cache-dir --constraint /source/constraints.txt /source

FROM nginx:stable-alpine AS page
COPY --from=build /source/src/mudbug/static/arena /usr/share/nginx/html
COPY deploy/arena/nginx.conf /etc/nginx/conf.d/default.conf
RUN sed -i 's/worker_connections .*/worker_connections 16384;/' /etc/nginx/nginx.conf

FROM python:3.13-slim AS arena
COPY --from=build /opt/mudbug /opt/mudbug
USER nobody
HEALTHCHECK --interval=10s CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8080/healthz')"]
CMD ["/opt/mudbug/bin/mudbug", "arena", "serve", "--host", "0.0.0.0"]
