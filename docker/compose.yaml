# docker compose -f docker/compose.yaml up gpu    (or cpu)
x-server: &server
  image: sortwire
  build:
    context: ..
    dockerfile: docker/Dockerfile
  # Give the server a token and a certificate before you publish these more widely.
  ports:
    - 127.0.0.1:50051:50051
    - 127.0.0.1:9464:9464
  # The server's budget follows this.
  mem_limit: 16g
  read_only: true
  cap_drop: [ALL]
  # It exits after a device fault.
  restart: unless-stopped
  stop_grace_period: 30s

services:
  cpu:
    <<: *server
    profiles: [cpu]
  gpu:
    <<: *server
    profiles: [gpu]
    command: [--devices, "0"]
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu]
