rule_files: [../../../deploy/monitoring/alerts.yml]
tests:
  - name: one slow or failing customer wakes nobody
    interval: 1m
    input_series:
      - {series: 'up{job="recado"}', values: 1x90}
      - {series: 'recado_subscriptions{job="recado"}', values: 50x90}
      - {series: 'recado_subscriptions_behind{job="recado"}', values: 1x90}
      - {series: 'recado_subscriptions_failing{job="recado"}', values: 1x90}
      - {series: 'recado_oldest_due_delivery_seconds{job="recado"}', values: 0+60x90}
      - {series: 'recado_attempts_total{job="recado", outcome="timeout"}', values: 0+6x90}
      - {series: 'recado_http_responses_total{job="recado", code="202"}', values: 0+600x90}
      - {series: 'recado_http_responses_total{job="recado", code="503"}', values: 0x90}
      - {series: 'recado_disk_free_bytes{job="recado"}', values: 1000000-10x90}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 90m, exp_samples: []}

  - name: every alert can fire
    interval: 1m
    input_series:
      - {series: 'up{job="recado"}', values: 0x90}
      - {series: 'recado_database_up{job="recado"}', values: 0x90}
      - {series: 'recado_publishing_suspended{job="recado"}', values: 1x90}
      - {series: 'recado_disk_free_bytes{job="recado"}', values: 1000000-10000x90}
      - {series: 'recado_http_responses_total{job="recado", code="202"}', values: 0+600x90}
      - {series: 'recado_http_responses_total{job="recado", code="503"}', values: 0+60x90}
      - {series: 'recado_shards_unowned{job="recado"}', values: 3x90}
      - {series: 'recado_subscriptions{job="recado"}', values: 50x90}
      - {series: 'recado_subscriptions_behind{job="recado"}', values: 20x90}
      - {series: 'recado_subscriptions_failing{job="recado"}', values: 20x90}
      - {series: 'recado_oldest_due_delivery_seconds{job="recado"}', values: 0+60x90}
      - {series: 'recado_attempts_total{job="recado", outcome="succeeded"}', values: 7x90}
      - {series: 'recado_local_failures_total{job="recado"}', values: 0+60x90}
      - {series: 'recado_outbox_up{job="recado", outbox="a"}', values: 0x90}
      - {series: 'recado_outbox_lag_seconds{job="recado", outbox="b"}', values: 0+60x90}
      - {series: 'recado_outbox_refused_rows{job="recado", outbox="b"}', values: 1x90}
      - {series: 'recado_http_connections_shed_total{job="recado"}', values: 0+10x90}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertstate="firing"})', eval_time: 90m, exp_samples: [{labels: "{}", value: 14}]}
