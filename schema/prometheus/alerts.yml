# Alerts on the metrics of `cpc metrics`. Name this file under rule_files in prometheus.yml.
groups:
  - name: cpc
    rules:
      - alert: CpcExporterDown
        # Any target that has served cpc_up lately, so that the job may have any name.
        expr: up == 0 and on (job, instance) last_over_time(cpc_up[1d])
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "cpc metrics on {{ $labels.instance }} cannot be scraped."
          description: "See `systemctl status cpc-metrics`. The daemon may still be counting."

      - alert: CpcDaemonDown
        expr: cpc_up == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "cpcd on {{ $labels.instance }} does not answer the exporter."
          description: "`journalctl -u cpc-metrics` has the cause."

      - alert: CpcBooksUnbalanced
        expr: cpc_books_balanced == 0
        labels: {severity: critical}
        annotations:
          summary: "On {{ $labels.instance }} the threads' counts do not add up to the cores'."
          description: "Do not bill by these numbers. `cpc status` has the books."

      - alert: CpcWorkUnattributed
        expr: rate(cpc_unattributed_cpu_seconds_total[10m]) > 0.01
        labels: {severity: warning}
        annotations:
          summary: "Some work on {{ $labels.instance }} is charged to no user or cgroup."
          description: "The thread table was full, or the kernel hides context switches. See cpc status."

      - alert: CpcThreadTableNearlyFull
        expr: cpc_threads / cpc_threads_limit > 0.8
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The thread table on {{ $labels.instance }} is {{ $value | humanizePercentage }} full."
          description: "Raise max-threads before work loses its thread and command."

      - alert: CpcEventLost
        # An event that never counted, as on a virtual machine without a PMU, raises no alert.
        expr: >-
          cpc_event_state{state="unavailable"} == 1
          and ignoring (state) max_over_time(cpc_event_state{state="counting"}[1d]) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.event }} is no longer counted on {{ $labels.instance }}."
          description: "`cpc status` has the reason."

      - alert: CpcEventInexact
        expr: cpc_event_state{state=~"paused|scaled"} == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.event }} has been {{ $labels.state }} for an hour on {{ $labels.instance }}."
          description: "A paused event's counters stand still, and a scaled one's are estimates."

      - alert: CpcCgroupWaits
        expr: cpc_cgroup_waiting_threads{cause=~"neighbour|throttled"} > 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.cgroup }} on {{ $labels.instance }} keeps waiting for a CPU: {{ $labels.cause }}."
          description: "`cpc why --cgroup PATH` says who has it instead."

      - alert: CpcDaemonWarns
        expr: cpc_warnings > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "cpcd on {{ $labels.instance }} has a warning, such as a full disk or costly counters."
          description: "`cpc status` shows it."

      - alert: CpcShippingBehind
        expr: cpc_ship_lag_seconds > 3600 + 2 * cpc_rollup_interval_seconds
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "cpc ship on {{ $labels.instance }} is {{ $value | humanizeDuration }} behind."
          description: "`journalctl -u cpc-ship` has the cause."
