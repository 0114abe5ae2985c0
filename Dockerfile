# The App's server: `factory serve`. docs/app.md says how to run it.
ARG BASE_IMAGE=python:3.15-slim

FROM ${BASE_IMAGE} AS build
WORKDIR /source
# The base and the extra `otel`, which is loaded only when traces are switched on.
COPY requirements/otel.txt requirements/
RUN python -m venv /opt/factory \
    && /opt/factory/bin/pip install --no-cache-dir --require-hashes -r requirements/otel.txt
COPY . .
RUN /opt/factory/bin/pip install --no-cache-dir --no-deps .

FROM ${BASE_IMAGE}
# The ledger is read and written with git.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home factory
COPY --from=build /opt/factory /opt/factory
ENV PATH=/opt/factory/bin:$PATH
USER 10001
EXPOSE 8080
HEALTHCHECK --interval=30s --timeout=5s --start-period=15s \
    CMD ["python", "-c", "import httpx; httpx.get('http://127.0.0.1:8080/healthz', trust_env=False).raise_for_status()"]
# tini collects the helpers that git leaves behind when it is timed out.
ENTRYPOINT ["tini", "--", "factory", "serve", "--host", "0.0.0.0", "--port", "8080"]
