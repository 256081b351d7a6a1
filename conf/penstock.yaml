# The configuration that scripts/run serves, and a place to start your own.
# Relative paths start from this file's folder. Check a file with: penstock check --config FILE
listen: 127.0.0.1:8085
data_dir: ../build/demo/data     # the embedded Redis keeps the queues here
project: shop
egress:
  ca_file: ../build/demo/ca.pem  # made by scripts/run; trusted beside the system's authorities

topics:
  - name: orders
  - name: orders-dead

subscriptions:
  - name: billing
    topic: orders
    ack_deadline_seconds: 10     # how long one POST may take
    push_config:
      push_endpoint: https://localhost:8443/billing
    retry_policy: {minimum_backoff: 500ms, maximum_backoff: 10s}
    dead_letter_policy: {dead_letter_topic: orders-dead, max_delivery_attempts: 3}
    delivery:
      max_in_flight: 64          # a ceiling: below it, Penstock finds the endpoint's pace itself

  - name: alerts
    topic: orders-dead
    push_config:
      push_endpoint: https://localhost:8443/alerts
