# From the repository's root: docker build -f docker/Dockerfile -t sortwire .
ARG BASE_IMAGE=debian:12-slim
ARG BUILD_IMAGE=mambaorg/micromamba:2.3.2-debian12-slim

FROM ${BUILD_IMAGE} AS build
# hadolint ignore=DL3002
USER 0
# Empty for the release's own list, from Turing to Blackwell.
ARG CUDAARCHS=
WORKDIR /src
COPY . .
RUN scripts/release && build/release/toolchain/bin/python -m zipfile --extract dist/*.whl /wheel && \
    chmod +x /wheel/sortwire/programs/bin/*

FROM ${BASE_IMAGE}
COPY --from=build /wheel/sortwire/programs /opt/sortwire
COPY --from=build /wheel/sortwire/notices /opt/sortwire/notices
COPY proto /usr/share/sortwire/proto
RUN ln -s /opt/sortwire/bin/* /usr/bin
USER 10001:10001
# GKE mounts the driver under /usr/local/nvidia, and does not run ldconfig.
ENV NVIDIA_DRIVER_CAPABILITIES=compute \
    LD_LIBRARY_PATH=/usr/local/nvidia/lib:/usr/local/nvidia/lib64 \
    SORTWIRE_LISTEN=0.0.0.0:50051 \
    SORTWIRE_HEALTH_LISTEN=0.0.0.0:50052 \
    SORTWIRE_METRICS_LISTEN=0.0.0.0:9464
EXPOSE 50051 50052 9464
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s CMD ["sortwire-server", "--probe"]
ENTRYPOINT ["sortwire-server"]
