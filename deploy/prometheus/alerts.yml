# Alerts for a scrape job named tickd. docs/operating.md says what to do about each.
groups:
  - name: tickd
    rules:
      - alert: TickdDown
        expr: up{job="tickd"} == 0 or absent(up{job="tickd"})
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "tickd {{ $labels.instance }} cannot be scraped"

      - alert: TickdNotReady
        expr: tickd_ready == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "tickd {{ $labels.instance }} cannot serve subscribers"

      # These two take every kind of /v1/problems but those that have a rule of their own below.
      - alert: TickdCriticalProblem
        expr: tickd_problems{severity="critical", kind!~"child_down|feed_stopped|feed_down|feed_quarantined|feed_out_of_sync|nats_down"} > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "tickd {{ $labels.instance }} reports {{ $labels.kind }}; see tickd status"

      - alert: TickdProblem
        expr: >-
          tickd_problems{severity="warning", kind!~"config_not_applied|restart_needed|child_crashed|recorder_stopped|recording_hole|store_failing|store_hole",
          kind!~"feed_flapping|feed_lagging|rejects_flood|losing_trades|streams_stale|streams_rejected"} > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "tickd {{ $labels.instance }} reports {{ $labels.kind }}; see tickd status"

      - alert: TickdChildDown
        expr: tickd_child_running == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.child }} is not running"

      - alert: TickdChildRestarting
        expr: increase(tickd_child_restarts_total[15m]) > 2.5
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.child }} keeps restarting"

      # A replay has no connections, and so none that is down.
      - alert: TickdFeedDown
        expr: tickd_feed_connected == 0 and ignoring (state) tickd_feed_connections{state="down"} > 0 unless tickd_feed_standby == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Feed {{ $labels.feed }} has no connection"

      - alert: TickdFeedOutOfSync
        expr: tickd_cluster_feed_in_sync == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "tickd {{ $labels.instance }} has lost feed {{ $labels.feed }} of the cluster"

      - alert: TickdFeedChangingHands
        expr: sum by (job, feed) (increase(tickd_cluster_feed_terms_total[15m])) > 4.5
        labels: {severity: warning}
        annotations:
          summary: "Feed {{ $labels.feed }} keeps changing its owner"

      - alert: TickdFeedFlapping
        expr: increase(tickd_feed_reconnects_total[15m]) / (sum without (state) (tickd_feed_connections) > 0) > 5
        labels: {severity: warning}
        annotations:
          summary: "Feed {{ $labels.feed }} keeps reconnecting"

      - alert: TickdFeedQuarantined
        expr: tickd_feed_quarantined == 1
        labels: {severity: critical}
        annotations:
          summary: "Feed {{ $labels.feed }} crashed the pipeline and is shut out"

      # Against the feed's own usual lag, since some are delayed by design.
      - alert: TickdFeedLagging
        expr: tickd_feed_lag_seconds - quantile_over_time(0.1, tickd_feed_lag_seconds[1h]) > 2 and rate(tickd_feed_events_total[2m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Feed {{ $labels.feed }} is over 2 s later than usual"

      - alert: TickdStreamsUnusable
        expr: tickd_streams{state=~"stale|rejected"} > 0 unless ignoring (state) tickd_feed_connected == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Feed {{ $labels.feed }} is connected, but has {{ $labels.state }} streams"

      - alert: TickdRejectingData
        expr: rate(tickd_feed_rejects_total[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Feed {{ $labels.feed }} keeps sending data that is rejected as {{ $labels.reason }}"

      - alert: TickdLosingTrades
        expr: rate(tickd_feed_gaps_total[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Feed {{ $labels.feed }} keeps losing trades"

      - alert: TickdDeliverySlow
        expr: histogram_quantile(0.99, rate(tickd_delivery_delay_seconds_bucket[5m])) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "One message in a hundred waits over 250 ms in tickd"

      - alert: TickdSubscribersTooSlow
        expr: increase(tickd_subscriber_closes_total{reason="too_slow"}[15m]) > 4.5
        labels: {severity: warning}
        annotations:
          summary: "Subscribers keep being closed for falling behind"

      - alert: TickdConfigNotApplied
        expr: tickd_config_last_reload_successful == 0 or tickd_config_restart_needed == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "tickd {{ $labels.instance }} is not running what its config file says"

      - alert: TickdRecordingIncomplete
        expr: increase(tickd_recording_dropped_frames_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "The recording of {{ $labels.feed }} is missing frames"

      - alert: TickdStoreFailing
        expr: tickd_problems{kind=~"store_failing|store_hole"} > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "tickd {{ $labels.instance }} is not keeping all of its history; see tickd status"

      - alert: TickdDescriptorsLow
        expr: process_open_fds{job="tickd"} / process_max_fds{job="tickd"} > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "tickd {{ $labels.instance }} has used over 80% of its file descriptors"
