# A cluster on one machine. docs/kubernetes.md says how to start it.
name: proofmark

x-confined: &confined
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  redis:
    <<: *confined
    image: redis:7.2
    user: "999:999"
    command:
      - redis-server
      - --requirepass
      - ${PROOFMARK_REDIS_PASSWORD:?set it to a random word}
      - --appendonly
      - "yes"
      - --auto-aof-rewrite-min-size
      - 1gb
      - --appendfsync
      - always
      - --save
      - ""
      - --maxmemory
      - ${REDIS_MAXMEMORY:-2gb}
      - --maxmemory-policy
      - noeviction
    environment:
      REDISCLI_AUTH: ${PROOFMARK_REDIS_PASSWORD}
    healthcheck:
      test: [CMD-SHELL, redis-cli -h redis ping | grep -qx PONG]
      interval: 5s
      start_period: 10m
    volumes: ["redis:/data"]
    networks: [queue]

  coordinator:
    <<: *confined
    image: &image ${PROOFMARK_IMAGE:-proofmark:0.1.0}
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    command: [coordinator]
    environment:
      PROOFMARK_LISTEN: 0.0.0.0:7410
      PROOFMARK_HTTP: 0.0.0.0:7411
      PROOFMARK_REDIS: redis://redis:6379
      PROOFMARK_REDIS_PASSWORD: ${PROOFMARK_REDIS_PASSWORD}
      PROOFMARK_TOKEN: ${PROOFMARK_TOKEN:?set it to a random word}
      PROOFMARK_WORKER_TOKEN: ${PROOFMARK_WORKER_TOKEN:?set it to a random word}
      # Passed on if it is set.
      PROOFMARK_COURSE_TOKENS:
      PROOFMARK_LOG_FORMAT: json
      # For the commands that are run in this container.
      PROOFMARK_COORDINATOR: http://coordinator:7410
    healthcheck:
      test: [CMD, proofmark, status]
      interval: 10s
    depends_on:
      redis:
        condition: service_healthy
    ports: ["127.0.0.1:7410:7410", "127.0.0.1:7411:7411"]
    volumes: [/tmp]
    networks: [default, queue, work]
    stop_grace_period: 1m

  worker:
    <<: *confined
    image: *image
    pull_policy: never
    command: [worker]
    environment:
      PROOFMARK_COORDINATOR: http://coordinator:7410
      PROOFMARK_TOKEN: ${PROOFMARK_WORKER_TOKEN}
      PROOFMARK_HTTP: 0.0.0.0:7412
      PROOFMARK_SLOTS: "2"
      PROOFMARK_LOG_FORMAT: json
    # A GiB for each slot, 256 MiB of cached blobs, and 256 MiB for the worker itself.
    mem_limit: 2560m
    depends_on: [coordinator]
    # Not a tmpfs, which would count as memory, and is `noexec` by default.
    volumes: [/tmp]
    networks: [work]
    stop_grace_period: 10m

networks:
  queue:
    internal: true
  work:
    internal: true

volumes:
  redis:
