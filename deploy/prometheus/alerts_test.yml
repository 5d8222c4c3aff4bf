# promtool test rules alerts_test.yml
# Each test has a time just before its alert is due, and one at which it fires.
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: a failed scrape
    interval: 1m
    input_series:
      - {series: 'up{job="tickd",instance="a"}', values: 1 1 0x5}
      - {series: 'up{job="tickd",instance="b"}', values: 1x7}
    alert_rule_test:
      - {alertname: TickdDown, eval_time: 2m}
      - alertname: TickdDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, job: tickd, instance: a}
            exp_annotations: {summary: "tickd a cannot be scraped"}

  - name: a pipeline that stays down
    interval: 1m
    input_series:
      - {series: 'tickd_ready{instance="a"}', values: 1 0 1 0x5}
    alert_rule_test:
      - {alertname: TickdNotReady, eval_time: 3m}
      - alertname: TickdNotReady
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations: {summary: "tickd a cannot serve subscribers"}

  - name: critical problems that last, but not one with a rule of its own
    interval: 1m
    input_series:
      - {series: 'tickd_problems{instance="a",kind="no_feeds",severity="critical"}', values: 0 1 0 1x5}
      - {series: 'tickd_problems{instance="a",kind="feed_unheard",severity="critical"}', values: 0 1 0 1x5}
      - {series: 'tickd_problems{instance="a",kind="owner_feed_down",severity="critical"}', values: 0 1 0 1x5}
      - {series: 'tickd_problems{instance="a",kind="feed_held_up",severity="critical"}', values: 0 1 0 1x5}
      - {series: 'tickd_problems{instance="a",kind="replay_failed",severity="critical"}', values: 0 1 0 1x5}
      - {series: 'tickd_problems{instance="a",kind="feed_down",severity="critical"}', values: 1x8}
      - {series: 'tickd_problems{instance="a",kind="no_standby",severity="warning"}', values: 1x8}
    alert_rule_test:
      - {alertname: TickdCriticalProblem, eval_time: 3m}
      - alertname: TickdCriticalProblem
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a, kind: no_feeds}
            exp_annotations: {summary: "tickd a reports no_feeds; see tickd status"}
          - exp_labels: {severity: critical, instance: a, kind: feed_unheard}
            exp_annotations: {summary: "tickd a reports feed_unheard; see tickd status"}
          - exp_labels: {severity: critical, instance: a, kind: owner_feed_down}
            exp_annotations: {summary: "tickd a reports owner_feed_down; see tickd status"}
          - exp_labels: {severity: critical, instance: a, kind: feed_held_up}
            exp_annotations: {summary: "tickd a reports feed_held_up; see tickd status"}
          - exp_labels: {severity: critical, instance: a, kind: replay_failed}
            exp_annotations: {summary: "tickd a reports replay_failed; see tickd status"}

  - name: warnings that last, but not a closed market
    interval: 1m
    input_series:
      - {series: 'tickd_problems{instance="a",kind="no_standby",severity="warning"}', values: 0 1 0 1x5}
      - {series: 'tickd_problems{instance="a",kind="line_down",severity="warning"}', values: 0 1 0 1x5}
      - {series: 'tickd_problems{instance="a",kind="streams_waiting",severity="warning"}', values: 0 1 0 1x5}
      - {series: 'tickd_problems{instance="a",kind="subscriber_stalled",severity="warning"}', values: 0 1 0 1x5}
      - {series: 'tickd_problems{instance="a",kind="subscriber_cut_off",severity="warning"}', values: 0 1 0 1x5}
      - {series: 'tickd_problems{instance="a",kind="rejects_flood",severity="warning"}', values: 1x8}
      - {series: 'tickd_problems{instance="a",kind="restart_needed",severity="warning"}', values: 1x8}
      - {series: 'tickd_problems{instance="a",kind="streams_silent",severity="info"}', values: 1x8}
    alert_rule_test:
      - {alertname: TickdProblem, eval_time: 4m}
      - alertname: TickdProblem
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, kind: no_standby}
            exp_annotations: {summary: "tickd a reports no_standby; see tickd status"}
          - exp_labels: {severity: warning, instance: a, kind: line_down}
            exp_annotations: {summary: "tickd a reports line_down; see tickd status"}
          - exp_labels: {severity: warning, instance: a, kind: streams_waiting}
            exp_annotations: {summary: "tickd a reports streams_waiting; see tickd status"}
          - exp_labels: {severity: warning, instance: a, kind: subscriber_stalled}
            exp_annotations: {summary: "tickd a reports subscriber_stalled; see tickd status"}
          - exp_labels: {severity: warning, instance: a, kind: subscriber_cut_off}
            exp_annotations: {summary: "tickd a reports subscriber_cut_off; see tickd status"}

  - name: a child left stopped
    interval: 1m
    input_series:
      - {series: 'tickd_child_running{child="feeds/a"}', values: 1 0x10}
      - {series: 'tickd_child_running{child="feeds/b"}', values: 1x11}
    alert_rule_test:
      - {alertname: TickdChildDown, eval_time: 5m}
      - alertname: TickdChildDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, child: feeds/a}
            exp_annotations: {summary: "feeds/a is not running"}

  - name: three restarts, but not one drill
    interval: 1m
    input_series:
      - {series: 'tickd_child_restarts_total{child="pipeline/parser"}', values: 0x15 1 1 2 3}
    alert_rule_test:
      - {alertname: TickdChildRestarting, eval_time: 17m}
      - alertname: TickdChildRestarting
        eval_time: 19m
        exp_alerts:
          - exp_labels: {severity: warning, child: pipeline/parser}
            exp_annotations: {summary: "pipeline/parser keeps restarting"}

  - name: a node that is cut off for longer than a failover
    interval: 1m
    input_series:
      - {series: 'tickd_cluster_feed_in_sync{instance="a",feed="x"}', values: 1 0 1 0x5}
    alert_rule_test:
      - {alertname: TickdFeedOutOfSync, eval_time: 3m}
      - alertname: TickdFeedOutOfSync
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a, feed: x}
            exp_annotations: {summary: "tickd a has lost feed x of the cluster"}

  - name: a lease that keeps moving, but not a rolling upgrade
    interval: 1m
    input_series:
      - {series: 'tickd_cluster_feed_terms_total{instance="a",feed="x"}', values: 0x15 1 1 2 3}
      - {series: 'tickd_cluster_feed_terms_total{instance="b",feed="x"}', values: 0x15 0 1 2 3}
    alert_rule_test:
      - {alertname: TickdFeedChangingHands, eval_time: 17m}
      - alertname: TickdFeedChangingHands
        eval_time: 19m
        exp_alerts:
          - exp_labels: {severity: warning, feed: x}
            exp_annotations: {summary: "Feed x keeps changing its owner"}

  - name: an outage, but not a lost spare line, an idle replay or a standby
    interval: 1m
    input_series:
      - {series: 'tickd_feed_connected{feed="standby"}', values: 0x6}
      - {series: 'tickd_feed_connections{feed="standby",state="down"}', values: 1x6}
      - {series: 'tickd_feed_standby{feed="standby"}', values: 1x6}
      - {series: 'tickd_feed_connected{feed="a"}', values: 1 0x5}
      - {series: 'tickd_feed_connections{feed="a",state="down"}', values: 0 1x5}
      - {series: 'tickd_feed_connected{feed="spare"}', values: 1x6}
      - {series: 'tickd_feed_connections{feed="spare",state="down"}', values: 1x6}
      - {series: 'tickd_feed_connected{feed="replay"}', values: 0x6}
      - {series: 'tickd_feed_connections{feed="replay",state="down"}', values: 0x6}
    alert_rule_test:
      - {alertname: TickdFeedDown, eval_time: 2m}
      - alertname: TickdFeedDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, feed: a}
            exp_annotations: {summary: "Feed a has no connection"}

  - name: many reconnects of one connection, but not one each of many
    interval: 1m
    input_series:
      - {series: 'tickd_feed_reconnects_total{feed="a"}', values: 0x15 1+1x10}
      - {series: 'tickd_feed_connections{feed="a",state="up"}', values: 1x26}
      - {series: 'tickd_feed_reconnects_total{feed="wide"}', values: 0x15 10x10}
      - {series: 'tickd_feed_connections{feed="wide",state="up"}', values: 10x26}
    alert_rule_test:
      - {alertname: TickdFeedFlapping, eval_time: 18m}
      - alertname: TickdFeedFlapping
        eval_time: 23m
        exp_alerts:
          - exp_labels: {severity: warning, feed: a}
            exp_annotations: {summary: "Feed a keeps reconnecting"}

  - name: a quarantine, at once
    interval: 1m
    input_series:
      - {series: 'tickd_feed_quarantined{feed="a"}', values: 0 1}
    alert_rule_test:
      - {alertname: TickdFeedQuarantined, eval_time: 0m}
      - alertname: TickdFeedQuarantined
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, feed: a}
            exp_annotations: {summary: "Feed a crashed the pipeline and is shut out"}

  - name: a rise in lag, but not a delayed feed or a late last print
    interval: 1m
    input_series:
      - {series: 'tickd_feed_lag_seconds{feed="a"}', values: 0.1x20 4x10}
      - {series: 'tickd_feed_events_total{feed="a"}', values: 0+60x31}
      - {series: 'tickd_feed_lag_seconds{feed="delayed"}', values: 900x31}
      - {series: 'tickd_feed_events_total{feed="delayed"}', values: 0+60x31}
      - {series: 'tickd_feed_lag_seconds{feed="closed"}', values: 0.1x20 60x10}
      - {series: 'tickd_feed_events_total{feed="closed"}', values: 0+1x20 21x10}
    alert_rule_test:
      - {alertname: TickdFeedLagging, eval_time: 25m}
      - alertname: TickdFeedLagging
        eval_time: 26m
        exp_alerts:
          - exp_labels: {severity: warning, feed: a}
            exp_annotations: {summary: "Feed a is over 2 s later than usual"}

  - name: a refused symbol, but not an outage again or a quiet market
    interval: 1m
    input_series:
      - {series: 'tickd_streams{feed="a",state="rejected"}', values: 1x6}
      - {series: 'tickd_streams{feed="a",state="quiet"}', values: 9x6}
      - {series: 'tickd_feed_connected{feed="a"}', values: 1x6}
      - {series: 'tickd_streams{feed="down",state="stale"}', values: 9x6}
      - {series: 'tickd_feed_connected{feed="down"}', values: 0x6}
    alert_rule_test:
      - {alertname: TickdStreamsUnusable, eval_time: 4m}
      - alertname: TickdStreamsUnusable
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, feed: a, state: rejected}
            exp_annotations: {summary: "Feed a is connected, but has rejected streams"}

  - name: steady rejects, but not one burst
    interval: 1m
    input_series:
      - {series: 'tickd_feed_rejects_total{feed="a",reason="unreadable"}', values: 0+1x20}
      - {series: 'tickd_feed_rejects_total{feed="b",reason="unreadable"}', values: 0 500x19}
    alert_rule_test:
      - {alertname: TickdRejectingData, eval_time: 15m}
      - alertname: TickdRejectingData
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: warning, feed: a, reason: unreadable}
            exp_annotations: {summary: "Feed a keeps sending data that is rejected as unreadable"}

  - name: steady gaps, but not those of one reconnect
    interval: 1m
    input_series:
      - {series: 'tickd_feed_gaps_total{feed="a"}', values: 0+1x20}
      - {series: 'tickd_feed_gaps_total{feed="b"}', values: 0 500x19}
    alert_rule_test:
      - {alertname: TickdLosingTrades, eval_time: 15m}
      - alertname: TickdLosingTrades
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: warning, feed: a}
            exp_annotations: {summary: "Feed a keeps losing trades"}

  - name: a slow tail
    interval: 1m
    input_series:
      - {series: 'tickd_delivery_delay_seconds_bucket{instance="a",le="0.001024"}', values: 0+90x15}
      - {series: 'tickd_delivery_delay_seconds_bucket{instance="a",le="0.262144"}', values: 0+90x15}
      - {series: 'tickd_delivery_delay_seconds_bucket{instance="a",le="0.524288"}', values: 0+100x15}
      - {series: 'tickd_delivery_delay_seconds_bucket{instance="a",le="+Inf"}', values: 0+100x15}
      - {series: 'tickd_delivery_delay_seconds_bucket{instance="b",le="0.001024"}', values: 0+100x15}
      - {series: 'tickd_delivery_delay_seconds_bucket{instance="b",le="0.262144"}', values: 0+100x15}
      - {series: 'tickd_delivery_delay_seconds_bucket{instance="b",le="0.524288"}', values: 0+100x15}
      - {series: 'tickd_delivery_delay_seconds_bucket{instance="b",le="+Inf"}', values: 0+100x15}
    alert_rule_test:
      - {alertname: TickdDeliverySlow, eval_time: 10m}
      - alertname: TickdDeliverySlow
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: "One message in a hundred waits over 250 ms in tickd"}

  - name: repeated closes for slowness, but not subscribers who leave
    interval: 1m
    input_series:
      - {series: 'tickd_subscriber_closes_total{reason="too_slow"}', values: 0x15 1+1x10}
      - {series: 'tickd_subscriber_closes_total{reason="left"}', values: 0+50x26}
    alert_rule_test:
      - {alertname: TickdSubscribersTooSlow, eval_time: 18m}
      - alertname: TickdSubscribersTooSlow
        eval_time: 21m
        exp_alerts:
          - exp_labels: {severity: warning, reason: too_slow}
            exp_annotations: {summary: "Subscribers keep being closed for falling behind"}

  - name: a broken file
    interval: 1m
    input_series:
      - {series: 'tickd_config_last_reload_successful{instance="a"}', values: 1 0x10}
    alert_rule_test:
      - {alertname: TickdConfigNotApplied, eval_time: 5m}
      - alertname: TickdConfigNotApplied
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: "tickd a is not running what its config file says"}

  - name: a key that waits for a restart
    interval: 1m
    input_series:
      - {series: 'tickd_config_last_reload_successful{instance="a"}', values: 1x11}
      - {series: 'tickd_config_restart_needed{instance="a"}', values: 0 1x10}
    alert_rule_test:
      - {alertname: TickdConfigNotApplied, eval_time: 5m}
      - alertname: TickdConfigNotApplied
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: "tickd a is not running what its config file says"}

  - name: one dropped frame
    interval: 1m
    input_series:
      - {series: 'tickd_recording_dropped_frames_total{feed="a"}', values: 0 0 1}
    alert_rule_test:
      - {alertname: TickdRecordingIncomplete, eval_time: 1m}
      - alertname: TickdRecordingIncomplete
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: warning, feed: a}
            exp_annotations: {summary: "The recording of a is missing frames"}

  - name: a store on a full disk
    interval: 1m
    input_series:
      - {series: 'tickd_problems{instance="a",kind="store_failing",severity="warning"}', values: 0 1x5}
    alert_rule_test:
      - {alertname: TickdStoreFailing, eval_time: 1m}
      - {alertname: TickdProblem, eval_time: 5m}
      - alertname: TickdStoreFailing
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, kind: store_failing}
            exp_annotations: {summary: "tickd a is not keeping all of its history; see tickd status"}

  - name: few descriptors left
    interval: 1m
    input_series:
      - {series: 'process_open_fds{job="tickd",instance="a"}', values: 700 900x10}
      - {series: 'process_max_fds{job="tickd",instance="a"}', values: 1024x11}
    alert_rule_test:
      - {alertname: TickdDescriptorsLow, eval_time: 5m}
      - alertname: TickdDescriptorsLow
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, job: tickd, instance: a}
            exp_annotations: {summary: "tickd a has used over 80% of its file descriptors"}
