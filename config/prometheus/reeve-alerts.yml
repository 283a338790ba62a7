# Alert rules for Prometheus. Name this file under `rule_files`, and adjust the thresholds to your applications.
# The first rule expects the scrape job to be called "reeve".
groups:
  - name: reeve
    rules:
      - alert: ReeveDown
        expr: up{job="reeve"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer scrapes."
      - alert: ReeveApplicationFailed
        expr: reeve_application_state{state="failed"} == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.application }} has failed. `reeve list` gives the reason."
      - alert: ReeveServerCrashed
        expr: increase(reeve_server_crashes_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has crashed and been replaced. logs/crashes.log has the stack."
      - alert: ReeveApplicationStoppedByCrashes
        expr: reeve_application_stopped_by_crashes == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.application }} is left stopped for crashing the server."
      - alert: ReeveManyServerErrors
        expr: >
          sum by (job, instance, application) (rate(reeve_http_replies_total{status=~"5.."}[5m]))
          / sum by (job, instance, application) (rate(reeve_http_replies_total[5m])) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.application }} answers {{ $value | humanizePercentage }} of its requests with a 5xx."
      - alert: ReeveSlowReplies
        expr: >
          histogram_quantile(0.95,
          sum by (job, instance, application, le) (rate(reeve_http_reply_duration_seconds_bucket[5m]))) > 2.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "One in twenty replies of {{ $labels.application }} takes over 2.5 s."
      - alert: ReeveLongQueueWait
        expr: max by (job, instance, application, work_manager) (reeve_work_manager_oldest_wait_seconds) > 10
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Work has waited over 10 s in {{ $labels.work_manager }}. `reeve why` names the limit."
      - alert: ReeveStuckThreads
        expr: sum by (job, instance, application) (reeve_work_manager_stuck_threads) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.application }} has stuck threads. `reeve threads --stacks` shows them."
      - alert: ReeveApplicationCrashing
        expr: increase(reeve_application_crashes_total[15m]) > 2
        labels: {severity: warning}
        annotations:
          summary: "The process of {{ $labels.application }} keeps crashing."
      - alert: ReeveResourceExhausted
        expr: max by (job, instance, application, resource) (reeve_account_exhausted) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.application }} can take no more of {{ $labels.resource }}."
      - alert: ReeveDataSourceDown
        expr: reeve_data_source_state{state!="running"} == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The data source {{ $labels.data_source }} is {{ $labels.state }}."
      - alert: ReeveLeaseTimeouts
        expr: increase(reeve_data_source_timeouts_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "Callers found no free connection in {{ $labels.data_source }}."
      - alert: ReeveDeadMessages
        expr: increase(reeve_queue_dead_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "Messages of {{ $labels.queue }} have passed their redelivery limit."
      - alert: ReeveSpansDropped
        expr: rate(reeve_tracing_dropped_spans_total[5m]) > 0
        for: 10m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.instance }} drops spans. `reeve status --json` gives the reason."
