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
