# Feeds three kinds of function from one topic. docs/recipes/functions.md explains it.
listen: "${LISTEN}"
project: shop

credentials:
  cloud-run:
    google_id_token: {key_file: "${GOOGLE_KEY_FILE}"}

topics:
  - name: orders
  - name: orders-dead

subscriptions:
  # A CloudEvent function.
  - name: receipts
    topic: orders
    push_config: {push_endpoint: "${RECEIPTS_URL}"}
    delivery: {format: cloudevents}
    dead_letter_policy: {dead_letter_topic: orders-dead}

  # An HTTP function that takes the bare payload, and checks a token signed by this gateway.
  - name: shipping
    topic: orders
    push_config:
      push_endpoint: "${SHIPPING_URL}"
      no_wrapper: {write_metadata: true}
      oidc_token: {service_account_email: push@shop.example.com}
    delivery: {content_type: application/json}
    dead_letter_policy: {dead_letter_topic: orders-dead}

  # A private Cloud Run service, which takes Pub/Sub's envelope and only Google's tokens.
  - name: billing
    topic: orders
    push_config: {push_endpoint: "${BILLING_URL}"}
    delivery: {credentials: [cloud-run]}
    dead_letter_policy: {dead_letter_topic: orders-dead}

  - name: dead-letters
    topic: orders-dead
