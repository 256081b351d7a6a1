# The service's configuration. After a change: systemctl reload penstock
# The queues are kept in /var/lib/penstock. Values for ${NAME} go in /etc/penstock/environment.
listen: 127.0.0.1:8085    # any other address needs `tls` and `auth`

# Declare topics and subscriptions here, or create them with the penstock command.
#
# project: shop
# topics:
#   - name: orders
#   - name: orders-dead
# subscriptions:
#   - name: billing
#     topic: orders
#     push_config: {push_endpoint: https://billing.example.com/hook}
#     dead_letter_policy: {dead_letter_topic: orders-dead, max_delivery_attempts: 5}
#   - name: billing-dead    # no push_config: pull
#     topic: orders-dead
