# promtool test rules monitoring/alerts.test.yaml
rule_files: [alerts.yaml]

tests:
  - name: a subscription that stays stuck while it moves to another gateway
    interval: 1m
    input_series:
      - series: 'penstock_subscription_healthy{subscription="billing",instance="a"}'
        values: '0x2 stale'
      - series: 'penstock_subscription_healthy{subscription="billing",instance="b"}'
        values: '_ _ _ 0x9'
      - series: 'penstock_subscription_healthy{subscription="audit",instance="a"}'
        values: '1x12'
    alert_rule_test:
      - { alertname: PenstockSubscriptionStuck, eval_time: 4m }
      - alertname: PenstockSubscriptionStuck
        eval_time: 5m
        exp_alerts:
          - exp_labels: { severity: warning, subscription: billing }
            exp_annotations:
              summary: 'A fault holds back billing. Its status says which.'

  - name: a tenth of POSTs fail, beside a hundredth
    interval: 1m
    input_series:
      - series: 'penstock_subscription_push_requests_total{subscription="billing",response_class="ack"}'
        values: '0+90x20'
      - series: 'penstock_subscription_push_requests_total{subscription="billing",response_class="unreachable"}'
        values: '0+10x20'
      - series: 'penstock_subscription_push_requests_total{subscription="audit",response_class="ack"}'
        values: '0+99x20'
      - series: 'penstock_subscription_push_requests_total{subscription="audit",response_class="unreachable"}'
        values: '0+1x20'
    alert_rule_test:
      - { alertname: PenstockPushesFailing, eval_time: 10m }
      - alertname: PenstockPushesFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, subscription: billing }
            exp_annotations:
              summary: '10% of the POSTs of billing fail.'

  - name: a message ages towards its retention
    interval: 1m
    input_series:
      - series: 'penstock_subscription_oldest_message_age_seconds{subscription="billing"}'
        values: '0+60x10'
      - series: 'penstock_subscription_retention_seconds{subscription="billing"}'
        values: '600x10'
    alert_rule_test:
      - { alertname: PenstockRetentionRunningOut, eval_time: 5m }
      - alertname: PenstockRetentionRunningOut
        eval_time: 7m
        exp_alerts:
          - exp_labels: { severity: critical, subscription: billing }
            exp_annotations:
              summary: 'A message of billing has used over half of its retention.'

  - name: one message expires
    interval: 1m
    input_series:
      - series: 'penstock_subscription_expired_messages_total{subscription="billing"}'
        values: '0x5 1x5'
    alert_rule_test:
      - { alertname: PenstockMessagesExpired, eval_time: 5m }
      - alertname: PenstockMessagesExpired
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: critical, subscription: billing }
            exp_annotations:
              summary: 'Messages of billing reached the end of their retention.'

  - name: an old total that moves to another gateway is no news, and a new dead letter is
    interval: 1m
    input_series:
      - series: 'penstock_subscription_dead_lettered_messages_total{subscription="billing",instance="a"}'
        values: '7x2 stale'
      - series: 'penstock_subscription_dead_lettered_messages_total{subscription="billing",instance="b"}'
        values: '_ _ _ 7x2 8x2'
    alert_rule_test:
      - { alertname: PenstockMessagesDeadLettered, eval_time: 5m }
      - alertname: PenstockMessagesDeadLettered
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: warning, subscription: billing }
            exp_annotations:
              summary: 'billing has given up on messages.'

  - name: publishes fail on one gateway of two
    interval: 1m
    input_series:
      - series: 'penstock_topic_publish_requests_total{topic="orders",instance="a",code="OK"}'
        values: '0+80x15'
      - series: 'penstock_topic_publish_requests_total{topic="orders",instance="b",code="UNAVAILABLE"}'
        values: '0+20x15'
    alert_rule_test:
      - { alertname: PenstockPublishesFailing, eval_time: 5m }
      - alertname: PenstockPublishesFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: critical, topic: orders }
            exp_annotations:
              summary: '20% of the publishes to orders fail.'

  - name: a gateway goes away, beside a target that is no gateway
    interval: 1m
    input_series:
      - series: 'up{instance="a"}'
        values: '1 1 0x5'
      - series: 'penstock_build_info{instance="a"}'
        values: '1 1 stale'
      - series: 'up{instance="other"}'
        values: '0x7'
    alert_rule_test:
      - { alertname: PenstockGatewayDown, eval_time: 3m }
      - alertname: PenstockGatewayDown
        eval_time: 4m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a }
            exp_annotations:
              summary: 'a does not answer.'

  - name: Redis is away for a moment, and then for longer
    interval: 1m
    input_series:
      - series: 'penstock_redis_up{instance="a",server="r"}'
        values: '1 0 1 0x3'
    alert_rule_test:
      - { alertname: PenstockRedisDown, eval_time: 1m }
      - alertname: PenstockRedisDown
        eval_time: 4m
        exp_alerts:
          - exp_labels: { severity: critical, instance: a, server: r }
            exp_annotations:
              summary: 'a cannot use Redis at r.'

  - name: two gateways see one Redis fill
    interval: 1m
    input_series:
      - series: 'penstock_redis_memory_used_bytes{instance="a",server="r"}'
        values: '50x5 80x6'
      - series: 'penstock_redis_memory_limit_bytes{instance="a",server="r"}'
        values: '100x12'
      - series: 'penstock_redis_memory_used_bytes{instance="b",server="r"}'
        values: '50x5 80x6'
      - series: 'penstock_redis_memory_limit_bytes{instance="b",server="r"}'
        values: '100x12'
    alert_rule_test:
      - { alertname: PenstockRedisNearlyFull, eval_time: 6m }
      - alertname: PenstockRedisNearlyFull
        eval_time: 12m
        exp_alerts:
          - exp_labels: { severity: warning, server: r }
            exp_annotations:
              summary: 'Redis at r uses 80% of its memory.'

  - name: the disk fills
    interval: 1m
    input_series:
      - series: 'penstock_redis_disk_full{instance="a"}'
        values: '0 0 1'
    alert_rule_test:
      - { alertname: PenstockDiskFull, eval_time: 1m }
      - alertname: PenstockDiskFull
        eval_time: 2m
        exp_alerts:
          - exp_labels: { severity: critical, instance: a }
            exp_annotations:
              summary: 'a refuses publishes, because its data_dir lacks room.'
