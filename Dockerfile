# The sandbox image: a C and C++ toolchain for Inductor and Triton. Python and torch are mounted in, read-only.
ARG BASE=debian:bookworm-slim
FROM ${BASE}

# /root is opened because a cache under it is mounted at its own path.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends g++ \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 64123 --home-dir /tmp/home --no-create-home --no-log-init reprobot \
    && chmod 755 /root \
    && find / -xdev -type f -perm /6000 -exec chmod a-s {} +

USER 64123:64123
