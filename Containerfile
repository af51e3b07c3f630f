# podman build -t echo-warehouse .    or    docker build -f Containerfile -t echo-warehouse .
FROM debian:12-slim AS build
WORKDIR /source
COPY scripts/setup scripts/
RUN scripts/setup build
COPY . .
RUN make -j"$(nproc)" deb

# The package knows what the programs need, so there is no second list of libraries here.
FROM debian:12-slim
RUN --mount=from=build,source=/source/build,target=/built \
    apt-get update && \
    apt-get install -y --no-install-recommends /built/echo-warehouse_*.deb && \
    rm -rf /var/lib/apt/lists/* && \
    install -d -o 65532 -g 65532 /jobs /files
ENV ECHO_LISTEN=0.0.0.0:8080 ECHO_WEB_BASE_URL=http://127.0.0.1:8080 \
    ECHO_JOBS_DIR=/jobs ECHO_FILES_DIR=/files
USER 65532:65532
EXPOSE 8080
CMD ["echo-warehouse"]
