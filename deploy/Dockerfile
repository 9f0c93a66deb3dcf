# One image for the coordinator, the workers and the clients. From the repository's root:
#   docker build -f deploy/Dockerfile -t proofmark:0.1.0 .

# Both must be of one Debian release, since the binary links to its Z3.
ARG BUILD_IMAGE=rust:1.95-bookworm
ARG RUNTIME_IMAGE=debian:bookworm-slim

FROM ${BUILD_IMAGE} AS build
RUN apt-get update \
    && apt-get install --yes --no-install-recommends g++ libz3-dev pkg-config
WORKDIR /src
# Cargo looks for every target that a manifest names, even those that it does not build.
COPY . .
RUN --mount=type=cache,id=proofmark-target,target=/src/target \
    cargo build --release --locked \
    && install --strip target/release/proofmark /usr/local/bin/

FROM ${RUNTIME_IMAGE}
# gcc brings libasan, libubsan, libtsan and the gold linker. clang and make serve the assignments that ask for them.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        ca-certificates clang gcc libc6-dev libclang-rt-dev libz3-4 make tini \
    && apt-get clean \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 10001 proofmark \
    && useradd --uid 10001 --gid 10001 --home-dir /tmp --no-create-home --no-log-init proofmark
COPY --from=build /usr/local/bin/proofmark /usr/local/bin/
COPY deploy/check-demo /usr/local/bin/
COPY LICENSE /usr/share/proofmark/
COPY examples/demo /usr/share/proofmark/demo
# Whatever the umask of the checkout was.
RUN chmod -R a+rX /usr/share/proofmark /usr/local/bin/check-demo

# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
WORKDIR /tmp
EXPOSE 7410 7411
# tini reaps what a killed compiler leaves, and passes signals to proofmark alone.
ENTRYPOINT ["tini", "-s", "--", "proofmark"]
CMD ["--help"]
