# One incident is one notification. Add your own integrations to the receivers `page` and `ticket`.
route:
  receiver: ticket
  # Alerts about a model have no job or instance, and alerts about the daemon have no model.
  group_by: [model, job, instance]
  # Long enough for a cause to arrive before its consequences are sent.
  group_wait: 1m
  group_interval: 5m
  repeat_interval: 12h
  routes:
    - matchers: ['severity="info"']
      receiver: nobody
    - matchers: ['severity="critical"']
      receiver: page

receivers:
  - name: page
    # pagerduty_configs: [{routing_key_file: /etc/alertmanager/pagerduty-key}]
  - name: ticket
    # slack_configs: [{api_url_file: /etc/alertmanager/slack-url, text: "{{ range .Alerts }}{{ .Annotations.description }} {{ .Annotations.runbook_url }}\n{{ end }}"}]
  - name: nobody

# A label that both alerts lack counts as equal, so every rule names the alerts that it is for.
inhibit_rules:
  # accuracy_diverged says all that prior_drift does.
  - source_matchers: ['alertname="PriorwatchAccuracyDiverged"']
    target_matchers: ['alertname="PriorwatchPriorDrift"']
    equal: [model, segment]

  # Once labels have told the cause, the early warning adds nothing.
  - source_matchers: ['alertname=~"Priorwatch(AccuracyDiverged|PriorDrift|RecallDropped)"', 'segment="all"']
    target_matchers: ['alertname="PriorwatchFlagRateShifted"']
    equal: [model]

  # What holds for the whole model is no news in its segments.
  - source_matchers: ['alertname=~"Priorwatch.+"', 'segment="all"']
    target_matchers: ['alertname=~"Priorwatch.+"', 'segment!="all"']
    equal: [alertname, model, class]

  # A feed that has stopped leaves everything after it stale.
  - source_matchers: ['alertname="PriorwatchModelDown"']
    target_matchers: ['alertname=~"Priorwatch(SourceDown|OutcomesStale|LabelsStale)"']
    equal: [model]
  - source_matchers: ['alertname="PriorwatchSourceDown"']
    target_matchers: ['alertname=~"Priorwatch(OutcomesStale|LabelsStale)"']
    equal: [model]
  - source_matchers: ['alertname="PriorwatchOutcomesStale"']
    target_matchers: ['alertname="PriorwatchLabelsStale"']
    equal: [model]

  - source_matchers: ['alertname="PriorwatchDaemonDown"']
    target_matchers: ['alertname=~"Priorwatch(DaemonStuck|ReloadFailed|PushFailing)"']
    equal: [job, instance]
