# echo "PENSTOCK_TOKEN=$(openssl rand -hex 32)" > .env && docker compose up
services:
  penstock:
    build: .
    environment:
      PENSTOCK_TOKEN: ${PENSTOCK_TOKEN:?set it to a secret, such as openssl rand -hex 32 prints}
    ports:
      - 127.0.0.1:8085:8085 # it has no TLS yet, so only for this machine
    volumes:
      - queues:/var/lib/penstock
    healthcheck:
      test: [CMD, curl, --fail, --silent, 'http://127.0.0.1:8085/readyz']
    stop_grace_period: 30s # POSTs in flight get 10 s, and then Redis stops
    restart: unless-stopped
    read_only: true
    cap_drop: [ALL]
    security_opt: ['no-new-privileges:true']

volumes:
  queues:
