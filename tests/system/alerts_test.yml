# For `promtool test rules`. Each rule gets one series that must fire it, and one that must not.
rule_files: [../../config/prometheus/reeve-alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="reeve",instance="a"}', values: 1 0+0x20}
      - {series: 'up{job="reeve",instance="b"}', values: 1+0x19 0 0}
      - {series: 'reeve_application_state{application="shop",state="failed"}', values: 1+0x20}
      - {series: 'reeve_application_state{application="blog",state="stopped"}', values: 1+0x20}
      - {series: 'reeve_server_crashes_total{instance="a"}', values: 0+0x15 1+0x4}
      - {series: 'reeve_server_crashes_total{instance="b"}', values: 0 3+0x15 0+0x3}
      - {series: 'reeve_application_stopped_by_crashes{application="shop"}', values: 0+0x19 1}
      - {series: 'reeve_application_stopped_by_crashes{application="blog"}', values: 1+0x19 0}
      - {series: 'reeve_http_replies_total{application="shop",component="A",status="200"}', values: 0+90x20}
      - {series: 'reeve_http_replies_total{application="shop",component="B",status="503"}', values: 0+10x20}
      - {series: 'reeve_http_replies_total{application="blog",component="A",status="404"}', values: 0+99x20}
      - {series: 'reeve_http_replies_total{application="blog",component="A",status="500"}', values: 0+1x20}
      - {series: 'reeve_http_reply_duration_seconds_bucket{application="shop",le="2.5"}', values: 0+90x20}
      - {series: 'reeve_http_reply_duration_seconds_bucket{application="shop",le="5"}', values: 0+100x20}
      - {series: 'reeve_http_reply_duration_seconds_bucket{application="shop",le="+Inf"}', values: 0+100x20}
      - {series: 'reeve_http_reply_duration_seconds_bucket{application="blog",le="2.5"}', values: 0+99x20}
      - {series: 'reeve_http_reply_duration_seconds_bucket{application="blog",le="5"}', values: 0+100x20}
      - {series: 'reeve_http_reply_duration_seconds_bucket{application="blog",le="+Inf"}', values: 0+100x20}
      - {series: 'reeve_work_manager_oldest_wait_seconds{application="shop",work_manager="pages"}', values: 30+0x20}
      - {series: 'reeve_work_manager_oldest_wait_seconds{application="blog",work_manager="pages"}', values: 3+0x20}
      - {series: 'reeve_work_manager_stuck_threads{application="shop",version="1"}', values: 2+0x20}
      - {series: 'reeve_work_manager_stuck_threads{application="blog",version="1"}', values: 0+0x20}
      - {series: 'reeve_application_crashes_total{application="shop"}', values: 0+1x20}
      - {series: 'reeve_application_crashes_total{application="blog"}', values: 9+0x15 10+0x4}
      - {series: 'reeve_account_exhausted{application="shop",resource="connections"}', values: 1+0x20}
      - {series: 'reeve_account_exhausted{application="blog",resource="connections"}', values: 0+0x18 1 1}
      - {series: 'reeve_data_source_state{data_source="Store",state="down"}', values: 1+0x20}
      - {series: 'reeve_data_source_state{data_source="Books",state="running"}', values: 1+0x20}
      - {series: 'reeve_data_source_timeouts_total{data_source="Store"}', values: 0+0x15 1+0x4}
      - {series: 'reeve_data_source_timeouts_total{data_source="Books"}', values: 0 7+0x19}
      - {series: 'reeve_queue_dead_total{queue="Orders"}', values: 0+0x15 1+0x4}
      - {series: 'reeve_queue_dead_total{queue="Mail"}', values: 0 7+0x19}
      - {series: 'reeve_tracing_dropped_spans_total{instance="a"}', values: 0+100x20}
      - {series: 'reeve_tracing_dropped_spans_total{instance="b"}', values: 0+0x18 100 100}
    alert_rule_test:
      - alertname: ReeveDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, job: reeve, instance: a}
            exp_annotations: {summary: "a does not answer scrapes."}
      - alertname: ReeveApplicationFailed
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, application: shop, state: failed}
            exp_annotations: {summary: "shop has failed. `reeve list` gives the reason."}
      - alertname: ReeveServerCrashed
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: "a has crashed and been replaced. logs/crashes.log has the stack."}
      - alertname: ReeveApplicationStoppedByCrashes
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, application: shop}
            exp_annotations: {summary: "shop is left stopped for crashing the server."}
      - alertname: ReeveManyServerErrors
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, application: shop}
            exp_annotations: {summary: "shop answers 10% of its requests with a 5xx."}
      - alertname: ReeveSlowReplies
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, application: shop}
            exp_annotations: {summary: "One in twenty replies of shop takes over 2.5 s."}
      - alertname: ReeveLongQueueWait
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, application: shop, work_manager: pages}
            exp_annotations: {summary: "Work has waited over 10 s in pages. `reeve why` names the limit."}
      - alertname: ReeveStuckThreads
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, application: shop}
            exp_annotations: {summary: "shop has stuck threads. `reeve threads --stacks` shows them."}
      - alertname: ReeveApplicationCrashing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, application: shop}
            exp_annotations: {summary: "The process of shop keeps crashing."}
      - alertname: ReeveResourceExhausted
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, application: shop, resource: connections}
            exp_annotations: {summary: "shop can take no more of connections."}
      - alertname: ReeveDataSourceDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, data_source: Store, state: down}
            exp_annotations: {summary: "The data source Store is down."}
      - alertname: ReeveLeaseTimeouts
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, data_source: Store}
            exp_annotations: {summary: "Callers found no free connection in Store."}
      - alertname: ReeveDeadMessages
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, queue: Orders}
            exp_annotations: {summary: "Messages of Orders have passed their redelivery limit."}
      - alertname: ReeveSpansDropped
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: info, instance: a}
            exp_annotations: {summary: "a drops spans. `reeve status --json` gives the reason."}
