# Prometheus alert rules. They expect the scrape job to be named recado, as in prometheus.yml.
# Every node reports the state of the whole installation, so those rules take the max over nodes.
groups:
  - name: recado
    rules:
      - alert: RecadoDown
        expr: up{job="recado"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped"
          description: Check the process, its database, and the admin key that Prometheus sends.

      - alert: RecadoDatabaseDown
        expr: recado_database_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot reach its database"
          description: It accepts and sends nothing until it can. The node's log has the cause.

      - alert: RecadoPublishingSuspended
        expr: recado_publishing_suspended == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} refuses events for lack of disk space"
          description: Free some space or lower --retention. Publishing resumes by itself.

      - alert: RecadoDiskFilling
        expr: predict_linear(recado_disk_free_bytes[1h], 12 * 3600) < 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The disk of {{ $labels.instance }} will be full within 12 hours"
          description: Grow the disk or lower --retention.

      - alert: RecadoRequestsFailing
        expr: |
          sum by (job) (rate(recado_http_responses_total{code=~"5.."}[5m]))
            / sum by (job) (rate(recado_http_responses_total[5m])) > 0.02
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests get a 500 or a 503"
          description: Search the log for "request failed".

      - alert: RecadoShardsUnowned
        expr: max by (job) (recado_shards_unowned) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No node sends for some workspaces
          description: Nodes cannot renew their leases. Check that the database takes writes.

      # One slow receiver is enough to age the oldest due delivery; many delayed subscriptions indicate a server problem.
      - alert: RecadoFallingBehind
        expr: max by (job) (recado_subscriptions_behind / recado_subscriptions) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of subscriptions are over a minute behind"
          description: Check the nodes' processors, the database and the egress proxy.

      - alert: RecadoSendingStalled
        expr: |
          max by (job) (recado_oldest_due_delivery_seconds) > 300
            and sum by (job) (rate(recado_attempts_total[5m])) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Deliveries are due and no attempt is being made
          description: Search the log for "deliveries are waiting" and "cannot record attempts".

      - alert: RecadoLocalFailures
        expr: rate(recado_local_failures_total[2m]) > 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot attempt some deliveries"
          description: They wait and use no attempt. Search the log for "deliveries are waiting", which names the cause.

      - alert: RecadoManySubscriptionsFailing
        expr: |
          max by (job) (recado_subscriptions_failing / recado_subscriptions) > 0.25
            and max by (job) (recado_subscriptions_failing) >= 5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of subscriptions are failing"
          description: So many at once points at our side. Check DNS, the firewall and the trusted certificates.

      - alert: RecadoOutboxDown
        expr: max by (job, outbox) (recado_outbox_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No node can drain the outbox {{ $labels.outbox }}"
          description: Its rows wait, and none is lost. The log has the cause.

      - alert: RecadoOutboxLagging
        expr: max by (job, outbox) (recado_outbox_lag_seconds) > 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The outbox {{ $labels.outbox }} is {{ $value | humanizeDuration }} behind"
          description: Check that publishing works, and that Recado may delete the table's rows.

      - alert: RecadoOutboxRefusedRows
        expr: max by (job, outbox) (recado_outbox_refused_rows) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} rows of the outbox {{ $labels.outbox }} cannot be events"
          description: Each has its reason in the error column. Mend the cause and set error to null.

      - alert: RecadoConnectionsShed
        expr: rate(recado_http_connections_shed_total[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is at its limit of connections"
          description: Find the client that holds them, or raise --max-connections.
