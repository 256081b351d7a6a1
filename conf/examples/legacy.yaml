# Stands in front of a fragile HTTP service. docs/recipes/legacy.md explains it.
listen: "${LISTEN}"
project: shop

# Senders change https://erp.internal/api/... to http://GATEWAY/erp/..., and nothing else.
ingress:
  - path: /erp
    topic: erp-requests
    basic_auth: [{username: shop, password: "${SENDER_PASSWORD}"}]
    headers: [X-Request-Id]
    idempotency_key_header: Idempotency-Key

credentials:
  erp-login:
    basic: {username: penstock, password: "${ERP_PASSWORD}"}

topics:
  - name: erp-requests
  - name: erp-dead

subscriptions:
  - name: erp
    topic: erp-requests
    push_config: {push_endpoint: "${ERP_URL}"}
    dead_letter_policy: {dead_letter_topic: erp-dead, max_delivery_attempts: 10}
    delivery:
      format: passthrough
      credentials: [erp-login]
      on_status: {"400": dead_letter, "422": dead_letter}  # no retry would help these

  - name: dead-letters
    topic: erp-dead
