# Sends signed webhooks to customers that a backend adds through the API.
# docs/recipes/webhooks.md explains it.
listen: "${LISTEN}"
project: shop

auth:
  principals:
    - name: serviceAccount:backend@shop.example.com
      token: "${BACKEND_TOKEN}"
      roles: [roles/pubsub.editor]

credentials:
  customers:
    standard_webhooks: {master_key: "${WEBHOOK_MASTER_KEY}"}
    granted_to: ["serviceAccount:backend@shop.example.com"]

topics:
  - name: events
  - name: events-dead

subscriptions:
  - name: dead-letters
    topic: events-dead
