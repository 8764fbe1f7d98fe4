# From the repository's root: docker build -f deploy/Dockerfile -t mudbug .
ARG BASE=python:3.13-slim

FROM ${BASE} AS build
ARG EXTRAS=documents,mail,mcp,slides
COPY . /source
RUN python3 -m venv /opt/mudbug \
    && /opt/mudbug/bin/pip install --no-cache-dir --constraint /source/constraints.txt "/source[${EXTRAS}]"

FROM ${BASE}
COPY --from=build /opt/mudbug /opt/mudbug
RUN useradd --uid 10001 --home-dir /data --no-create-home mudbug \
    && install --directory --owner mudbug --mode 0700 /data /shared
COPY --chown=mudbug --chmod=0600 deploy/config.toml /data/config.toml
ENV PATH=/opt/mudbug/bin:$PATH MUDBUG_HOME=/data
USER mudbug
VOLUME /data
EXPOSE 18789
HEALTHCHECK --interval=15s CMD ["python3", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:18789/healthz')"]
ENTRYPOINT ["mudbug"]
CMD ["serve"]
