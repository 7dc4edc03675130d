# UNTESTED: this image has never been built or run.
#
#   docker build --tag recgauge .
#   docker run --publish 50051:50051 --volume "$PWD/secrets:/secrets:ro" \
#     --env RECGAUGE_TLS_CERT=/secrets/server.pem --env RECGAUGE_TLS_KEY=/secrets/server.key \
#     --env RECGAUGE_TOKEN_FILE=/secrets/tokens --env RECGAUGE_CA=/secrets/ca.pem recgauge
#
# It listens on every interface, so it refuses to start without TLS and authentication.
# User 10001 must be able to read the secrets.

FROM python:3.11-slim-bookworm AS build
# The extras to install, separated by commas. They must include server.
ARG EXTRAS=server
COPY . /source
RUN python -m venv /opt/recgauge \
    && /opt/recgauge/bin/pip install --no-cache-dir --constraint /source/constraints.txt "/source[${EXTRAS}]"

FROM python:3.11-slim-bookworm
COPY --from=build /opt/recgauge /opt/recgauge
RUN useradd --uid 10001 --user-group --create-home recgauge \
    && install --directory --owner recgauge --group recgauge --mode 700 /var/lib/recgauge /var/cache/recgauge
ENV PATH=/opt/recgauge/bin:$PATH \
    NUMBA_CACHE_DIR=/var/cache/recgauge \
    RECGAUGE_DATA_DIR=/var/lib/recgauge \
    RECGAUGE_HOST=0.0.0.0
USER 10001:10001
# On another kind of CPU the kernels compile again at start, so the cache stays writable.
RUN python -c "from recgauge_server.arrays import kernels; kernels.compile_all()"

VOLUME /var/lib/recgauge
EXPOSE 50051
# The probe sees the environment but not the server's arguments, so configure the server through the environment.
# With TLS it needs RECGAUGE_CA, and a certificate that is valid for localhost or for RECGAUGE_SERVER.
# With mutual TLS it also needs RECGAUGE_CLIENT_CERT and RECGAUGE_CLIENT_KEY.
HEALTHCHECK --interval=15s --timeout=10s --start-period=60s CMD ["recgauge", "health"]
ENTRYPOINT ["recgauge"]
CMD ["serve"]
