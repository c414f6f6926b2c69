# Prometheus's alerts for sortwire-server. docs/operations.md describes the metrics.
groups:
  - name: sortwire
    rules:
      - alert: SortwireInternalErrors
        expr: sum by (job, instance) (increase(sortwire_calls_total{status="INTERNAL"}[10m])) > 0
        labels: {severity: critical}
        annotations:
          summary: The server is at fault. Its log has the cause under each call's request id.
      - alert: SortwireNotReady
        expr: sortwire_ready == 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: The server has stalled, or cannot finish stopping. Its log says which.
      - alert: SortwireRefusingCalls
        expr: >
          sum by (job, instance) (rate(sortwire_calls_total{status="UNAVAILABLE"}[5m]))
          > 0.01 * sum by (job, instance) (rate(sortwire_calls_total[5m]))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Over 1% of calls are refused. Add memory if the host pool is near its limit, and otherwise replicas.
      - alert: SortwireShortOfMemory
        expr: sortwire_waiting_jobs > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Jobs keep waiting for host memory. Raise --host-memory, or add replicas.
      - alert: SortwireDevicesSaturated
        expr: sortwire_queue_depth > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Work keeps waiting for {{ $labels.device }}. Add devices or replicas.
      - alert: SortwireHasNoGpu
        expr: sortwire_build_info unless on (job, instance) sortwire_queue_depth{device=~"cuda:.*"}
        for: 5m
        labels: {severity: info}
        annotations:
          summary: The server runs on the CPU alone. If that is not meant, its log says why it uses no GPU.
      - alert: SortwireAllocating
        expr: increase(sortwire_scratch_allocations_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: The server has allocated memory for {{ $labels.device }} since it started, which stalls its jobs. That is a bug.
      - alert: SortwireReloadFailing
        expr: sortwire_reload_failing == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The file of --{{ $labels.file }} has a fault, which the log names. The server could not start again.
      - alert: SortwireCertificateExpiring
        expr: sortwire_certificate_expiry_timestamp_seconds - time() < 14 * 86400
        labels: {severity: warning}
        annotations:
          summary: A certificate in the file of --{{ $labels.file }} expires within 14 days.
