# From the repository's root: docker build -f docker/Dockerfile -t sortwire .
ARG BASE_IMAGE=debian:12-slim
# Only its /usr/local/cuda-13.0 is used, and only to build: the server links the CUDA runtime statically.
ARG CUDA_IMAGE=nvidia/cuda:13.0.1-devel-ubuntu24.04

FROM ${CUDA_IMAGE} AS cuda

FROM ${BASE_IMAGE} AS build
# Machine code from Turing to Blackwell, and PTX for what comes after.
ARG CUDAARCHS="75-real;80-real;86-real;90-real;100-real;120"
WORKDIR /src
COPY . .
RUN --mount=type=bind,from=cuda,source=/usr/local/cuda-13.0,target=/usr/local/cuda \
    SORTWIRE_CUDA=ON scripts/package && mkdir /packages && mv build/sortwire_*.deb /packages

FROM ${BASE_IMAGE}
# hadolint ignore=DL3008
RUN --mount=type=bind,from=build,source=/packages,target=/packages \
    apt-get update && apt-get install -y --no-install-recommends /packages/sortwire_*.deb && \
    rm -rf /var/lib/apt/lists/*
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
