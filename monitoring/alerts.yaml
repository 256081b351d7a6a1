# Prometheus alert rules. A subscription's figures move between gateways as the fleet changes, so
# each rule drops `instance`.
groups:
  - name: penstock-subscriptions
    rules:
      - alert: PenstockSubscriptionStuck
        expr: min by (job, project, subscription) (penstock_subscription_healthy) == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: 'A fault holds back {{ $labels.subscription }}. Its status says which.'

      - alert: PenstockPushesFailing
        expr: |
          sum by (job, project, subscription) (rate(penstock_subscription_push_requests_total{response_class!="ack"}[5m]))
          / sum by (job, project, subscription) (rate(penstock_subscription_push_requests_total[5m]))
          > 0.05
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: '{{ $value | humanizePercentage }} of the POSTs of {{ $labels.subscription }} fail.'

      - alert: PenstockRetentionRunningOut
        expr: |
          max by (job, project, subscription) (
            penstock_subscription_oldest_message_age_seconds / penstock_subscription_retention_seconds
          ) > 0.5
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: 'A message of {{ $labels.subscription }} has used over half of its retention.'

      - alert: PenstockMessagesExpired
        expr: |
          max by (job, project, subscription) (increase(penstock_subscription_expired_messages_total[15m])) > 0
        labels: { severity: critical }
        annotations:
          summary: 'Messages of {{ $labels.subscription }} reached the end of their retention.'

      - alert: PenstockMessagesDeadLettered
        expr: |
          max by (job, project, subscription) (increase(penstock_subscription_dead_lettered_messages_total[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.subscription }} has given up on messages.'

  - name: penstock-gateways
    rules:
      - alert: PenstockPublishesFailing
        expr: |
          sum by (job, project, topic) (rate(penstock_topic_publish_requests_total{code!="OK"}[5m]))
          / sum by (job, project, topic) (rate(penstock_topic_publish_requests_total[5m]))
          > 0.01
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: '{{ $value | humanizePercentage }} of the publishes to {{ $labels.topic }} fail.'

      - alert: PenstockGatewayDown
        expr: up == 0 and on (job, instance) last_over_time(penstock_build_info[1h])
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.instance }} does not answer.'

      - alert: PenstockRedisDown
        expr: penstock_redis_up == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: '{{ $labels.instance }} cannot use Redis at {{ $labels.server }}.'

      - alert: PenstockRedisNearlyFull
        expr: |
          max by (job, server) (penstock_redis_memory_used_bytes / penstock_redis_memory_limit_bytes) > 0.7
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: 'Redis at {{ $labels.server }} uses {{ $value | humanizePercentage }} of its memory.'

      - alert: PenstockDiskFull
        expr: penstock_redis_disk_full == 1
        labels: { severity: critical }
        annotations:
          summary: '{{ $labels.instance }} refuses publishes, because its data_dir lacks room.'
