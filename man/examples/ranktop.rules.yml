# Alert rules for Prometheus, on what `ranktop snapshot --format prometheus` writes.
groups:
  - name: ranktop
    rules:
      - alert: RanktopSlowRank
        expr: ranktop_finding{kind=~"comp-slow|mixed-slow", muted="false"} == 1
        for: 2m
        annotations:
          summary: "Rank {{ $labels.ranks }} on {{ $labels.hosts }} slows job {{ $labels.training_job }}"
      - alert: RanktopSlowLink
        expr: ranktop_finding{kind="comm-slow", muted="false"} == 1
        for: 5m
        annotations:
          summary: "A link of {{ $labels.hosts }} is slow or lossy"
      - alert: RanktopHang
        expr: ranktop_finding{kind="hang", muted="false"} == 1
        annotations:
          summary: "Job {{ $labels.training_job }} hangs; run ranktop triage"
      - alert: RanktopFailure
        expr: ranktop_finding{kind="failure", muted="false"} == 1
        annotations:
          summary: "Job {{ $labels.training_job }} died ({{ $labels.rule }}); its origin is rank {{ $labels.ranks }} on {{ $labels.hosts }}"
      - alert: RanktopRestarts
        expr: increase(ranktop_job_restarts_total[1h]) > 2
        annotations:
          summary: "Job {{ $labels.training_job }} restarts again and again"
      - alert: RanktopSlowdown
        expr: ranktop_finding{kind="slowdown", muted="false"} == 1
        for: 5m
        annotations:
          summary: "Job {{ $labels.training_job }} has become slower as a whole"
      - alert: RanktopImbalance
        expr: ranktop_finding{kind="imbalance", muted="false"} == 1
        for: 30m
        annotations:
          summary: "The work of job {{ $labels.training_job }} is uneven"
      - alert: RanktopSetting
        expr: ranktop_finding{kind="config", muted="false"} == 1
        for: 5m
        annotations:
          summary: "A setting is wrong on {{ $labels.hosts }}: {{ $labels.rule }}"
      - alert: RanktopDeviceFault
        expr: ranktop_finding{kind="device", muted="false"} == 1
        for: 5m
        annotations:
          summary: "{{ $labels.hosts }}: {{ $labels.rule }}"
      - alert: RanktopHostDown
        expr: ranktop_host_up == 0
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.host }} does not answer"
      # node_exporter goes on serving the last file after ranktop has stopped.
      - alert: RanktopQuiet
        expr: time() - ranktop_report_timestamp_seconds > 300 or absent(ranktop_report_timestamp_seconds)
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "ranktop has stopped reporting, so its other alerts say nothing"
