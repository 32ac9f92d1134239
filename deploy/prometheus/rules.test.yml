# promtool test rules deploy/prometheus/rules.test.yml
rule_files: [rules.yml]
evaluation_interval: 1m

tests:
  - name: the prior has moved, and the figures come from the shortest window with enough rows
    interval: 1m
    input_series:
      - {series: 'priorwatch_runbook_info{url="https://wiki.example/runbook"}', values: 1x5}
      - {series: 'priorwatch_alert{job="priorwatch", instance="a", model="m", segment="all", alert="accuracy_diverged", team="q"}', values: 0 1x4}
      - {series: 'priorwatch_alert{job="priorwatch", instance="a", model="m", segment="all", alert="prior_drift", team="q"}', values: 0 1x4}
      - {series: 'priorwatch_alert{job="priorwatch", instance="a", model="m", segment="all", alert="recall_dropped", class="defect", team="q"}', values: 0 1x4}
      - {series: 'priorwatch_alert{job="priorwatch", instance="a", model="m", segment="all", alert="recall_dropped", class="good", team="q"}', values: 0x5}
      - {series: 'priorwatch_alert{job="priorwatch", instance="a", model="m", segment="line=A", alert="accuracy_diverged", team="q"}', values: 0 1x4}
      - {series: 'priorwatch_positive_class_info{model="m", class="defect"}', values: 1x5}
      - {series: 'priorwatch_mature_outcomes{model="m", segment="all", window="2h", class="defect"}', values: 29x5}
      - {series: 'priorwatch_mature_outcomes{model="m", segment="all", window="2h", class="good"}', values: 4800x5}
      - {series: 'priorwatch_mature_outcomes{model="m", segment="all", window="36h", class="defect"}', values: 600x5}
      - {series: 'priorwatch_mature_outcomes{model="m", segment="all", window="36h", class="good"}', values: 99400x5}
      - {series: 'priorwatch_mature_outcomes{model="m", segment="all", window="2w", class="defect"}', values: 3000x5}
      - {series: 'priorwatch_mature_outcomes{model="m", segment="all", window="2w", class="good"}', values: 930000x5}
      - {series: 'priorwatch_prevalence_ratio{model="m", segment="all", window="36h", class="defect"}', values: 0.006x5}
      - {series: 'priorwatch_prevalence_lower_ratio{model="m", segment="all", window="36h", class="defect"}', values: 0.0055x5}
      - {series: 'priorwatch_prevalence_upper_ratio{model="m", segment="all", window="36h", class="defect"}', values: 0.0065x5}
      - {series: 'priorwatch_recall_ratio{model="m", segment="all", window="36h", class="defect"}', values: 0.7x5}
      - {series: 'priorwatch_recall_lower_ratio{model="m", segment="all", window="36h", class="defect"}', values: 0.66x5}
      - {series: 'priorwatch_recall_upper_ratio{model="m", segment="all", window="36h", class="defect"}', values: 0.74x5}
      - {series: 'priorwatch_precision_ratio{model="m", segment="all", window="36h", class="defect"}', values: 0.0955x5}
      - {series: 'priorwatch_predicted_ratio{model="m", segment="all", window="36h", class="defect"}', values: 0.04396x5}
      - {series: 'priorwatch_predicted_ratio{model="m", segment="all", window="36h", class="good"}', values: 0.95604x5}
      - {series: 'priorwatch_accuracy_ratio{model="m", segment="all", window="36h"}', values: 0.9584x5}
      - {series: 'priorwatch_expected_accuracy_ratio{model="m", segment="all", window="36h"}', values: 0.9598x5}
      - {series: 'priorwatch_majority_baseline_ratio{model="m", segment="all", window="36h"}', values: 0.994x5}
      - {series: 'priorwatch_reported_accuracy_ratio{model="m"}', values: 0.94x5}
      - {series: 'priorwatch_evaluation_recall_ratio{model="m", class="defect"}', values: 0.93x5}
      - {series: 'priorwatch_reference_prevalence_ratio{model="m", segment="all", class="defect"}', values: 0.003x5}
      - {series: 'priorwatch_reference_prevalence_ratio{model="m", segment="all", class="good"}', values: 0.997x5}
      - {series: 'priorwatch_reference_recall_ratio{model="m", segment="all", class="defect"}', values: 0.92x5}
      - {series: 'priorwatch_reference_recall_ratio{model="m", segment="all", class="good"}', values: 0.96x5}
    alert_rule_test:
      - {eval_time: 0m, alertname: PriorwatchAccuracyDiverged}
      - eval_time: 1m
        alertname: PriorwatchAccuracyDiverged
        exp_alerts:
          - exp_labels: {model: m, segment: all, severity: critical, team: q}
            exp_annotations:
              summary: "m: the prior moved, and the reported accuracy no longer holds"
              description: >-
                The reported accuracy no longer holds, because the prior moved. Over 36h, the prevalence of defect is
                0.6% (0.55% to 0.65%), against 0.3% in the reference. The reported accuracy is 94%. Expected accuracy
                at this mix is 95.98%, live accuracy 95.84%, and the majority baseline 99.4%. The review queue is 4396
                per 100,000 (usually 4264) at a precision of 9.55%.
              runbook_url: https://wiki.example/runbook#accuracy_diverged
          - exp_labels: {model: m, segment: line=A, severity: warning, team: q}
            exp_annotations:
              summary: "m (line=A): the prior moved, and the reported accuracy no longer holds"
              description: The reported accuracy no longer holds, because the prior moved. The daemon is giving no figures now.
              runbook_url: https://wiki.example/runbook#accuracy_diverged
      - eval_time: 1m
        alertname: PriorwatchPriorDrift
        exp_alerts:
          - exp_labels: {model: m, segment: all, severity: warning, team: q}
            exp_annotations:
              summary: "m: the class mix has left its reference"
              description: >-
                Over 36h, the prevalence of defect is 0.6% (0.55% to 0.65%), against 0.3% in the reference. The
                reported accuracy is 94%. Expected accuracy at this mix is 95.98%, live accuracy 95.84%, and the
                majority baseline 99.4%. The review queue is 4396 per 100,000 (usually 4264) at a precision of 9.55%.
              runbook_url: https://wiki.example/runbook#prior_drift
      - eval_time: 1m
        alertname: PriorwatchRecallDropped
        exp_alerts:
          - exp_labels: {model: m, segment: all, class: defect, severity: critical, team: q}
            exp_annotations:
              summary: "m: the recall of a class fell"
              description: >-
                Over 36h, the recall of defect is 70% (66% to 74%), against 92% in the reference and 93% in the
                evaluation. Meanwhile the prevalence of defect is 0.6% (0.55% to 0.65%), against 0.3% in the
                reference. The reported accuracy is 94%. Expected accuracy at this mix is 95.98%, live accuracy
                95.84%, and the majority baseline 99.4%. The review queue is 4396 per 100,000 (usually 4264) at a
                precision of 9.55%.
              runbook_url: https://wiki.example/runbook#recall_dropped

  - name: with scores and costs the alert ends in advice, and the flag rate needs no labels
    interval: 1m
    input_series:
      - {series: 'priorwatch_alert{model="m", segment="all", alert="prior_drift"}', values: 1x1}
      - {series: 'priorwatch_alert{model="m", segment="all", alert="flag_rate_shifted"}', values: 1x1}
      - {series: 'priorwatch_positive_class_info{model="m", class="defect"}', values: 1x1}
      - {series: 'priorwatch_mature_outcomes{model="m", segment="all", window="2w", class="defect"}', values: 600x1}
      - {series: 'priorwatch_cost_per_outcome{model="m", segment="all", window="2w", policy="model"}', values: 0.31952x1}
      - {series: 'priorwatch_cost_per_outcome{model="m", segment="all", window="2w", policy="never_flag"}', values: 3x1}
      - {series: 'priorwatch_best_threshold{model="m", segment="all", window="2w"}', values: 0.9999995x1}
      - {series: 'priorwatch_best_threshold_recall_ratio{model="m", segment="all", window="2w"}', values: 0.95x1}
      - {series: 'priorwatch_best_threshold_precision_ratio{model="m", segment="all", window="2w"}', values: 0.08x1}
      - {series: 'priorwatch_best_threshold_queue_ratio{model="m", segment="all", window="2w"}', values: 0.07125x1}
      - {series: 'priorwatch_outcomes{model="m", segment="all", window="2h", actual="(unlabelled)", predicted="good"}', values: 900x1}
      - {series: 'priorwatch_outcomes{model="m", segment="all", window="2w", actual="good", predicted="good"}', values: 90000x1}
      - {series: 'priorwatch_predicted_ratio{model="m", segment="all", window="2h", class="defect"}', values: 0.061x1}
      - {series: 'priorwatch_reference_predicted_ratio{model="m", class="defect"}', values: 0.0426x1}
    alert_rule_test:
      - eval_time: 1m
        alertname: PriorwatchPriorDrift
        exp_alerts:
          - exp_labels: {model: m, segment: all, severity: warning}
            exp_annotations:
              summary: "m: the class mix has left its reference"
              description: >-
                Over 2w, the prevalence of defect is unknown (unknown to unknown), against unknown in the reference.
                Expected accuracy at this mix is unknown, live accuracy unknown, and the majority baseline unknown. The
                review queue is unknown per 100,000 (usually unknown) at a precision of unknown. Errors cost 0.32 per
                outcome, and 3 with no flags at all. The best threshold is 0.9999995: recall 95%, precision 8% and a
                queue of 7125 per 100,000.
              runbook_url: docs/runbook.md#prior_drift
      - eval_time: 1m
        alertname: PriorwatchFlagRateShifted
        exp_alerts:
          - exp_labels: {model: m, segment: all, severity: warning}
            exp_annotations:
              summary: "m: the mix of predictions moved; labels will tell why"
              description: >-
                Over 2h, the model predicted 6.1% as defect (usually 4.26%). The prior, the inputs or the model changed;
                labels will tell.
              runbook_url: docs/runbook.md#flag_rate_shifted

  - name: the info findings are for the whole model, quote the longest window, and need no positive class
    interval: 1m
    input_series:
      - {series: 'priorwatch_alert{model="m", segment="all", alert="evaluation_mix_mismatch"}', values: 1x1}
      - {series: 'priorwatch_alert{model="m", segment="all", alert="below_baseline"}', values: 1x1}
      - {series: 'priorwatch_alert{model="m", segment="line=A", alert="below_baseline"}', values: 1x1}
      - {series: 'priorwatch_mature_outcomes{model="m", segment="all", window="2h", class="a"}', values: 100x1}
      - {series: 'priorwatch_mature_outcomes{model="m", segment="all", window="2w", class="a"}', values: 9000x1}
      - {series: 'priorwatch_prevalence_ratio{model="m", segment="all", window="2w", class="a"}', values: 0.98x1}
      - {series: 'priorwatch_prevalence_lower_ratio{model="m", segment="all", window="2w", class="a"}', values: 0.97x1}
      - {series: 'priorwatch_prevalence_upper_ratio{model="m", segment="all", window="2w", class="a"}', values: 0.99x1}
      - {series: 'priorwatch_prevalence_ratio{model="m", segment="all", window="2w", class="b"}', values: 0.01x1}
      - {series: 'priorwatch_evaluation_prevalence_ratio{model="m", class="a"}', values: 0.4x1}
      - {series: 'priorwatch_evaluation_prevalence_ratio{model="m", class="b"}', values: 0.3x1}
      - {series: 'priorwatch_reported_accuracy_ratio{model="m"}', values: 0.9x1}
      - {series: 'priorwatch_expected_accuracy_ratio{model="m", segment="all", window="2w"}', values: 0.96x1}
      - {series: 'priorwatch_accuracy_ratio{model="m", segment="all", window="2w"}', values: 0.95x1}
      - {series: 'priorwatch_majority_baseline_ratio{model="m", segment="all", window="2w"}', values: 0.98x1}
    alert_rule_test:
      - eval_time: 1m
        alertname: PriorwatchEvaluationMixMismatch
        exp_alerts:
          - exp_labels: {model: m, segment: all, severity: info}
            exp_annotations:
              summary: "m: the reported accuracy was measured at another class mix"
              description: >-
                Over 2w, the prevalence of a is 98% (97% to 99%), against 40% in the evaluation, b is 1% (unknown to
                unknown), against 30% in the evaluation. The reported accuracy is 90%. Expected accuracy at this mix
                is 96%, live accuracy 95%, and the majority baseline 98%. Quote the recalls, not the accuracy.
              runbook_url: docs/runbook.md#evaluation_mix_mismatch
      - eval_time: 1m
        alertname: PriorwatchBelowBaseline
        exp_alerts:
          - exp_labels: {model: m, segment: all, severity: info}
            exp_annotations:
              summary: "m: accuracy is under the majority baseline"
              description: >-
                Over 2w, accuracy is 95%, and always guessing the commonest class scores 98%. That is usual for a
                rare class: judge the model by recall and precision.
              runbook_url: docs/runbook.md#below_baseline

  - name: the pipeline fails
    interval: 1m
    input_series:
      - {series: 'priorwatch_alert{model="m", segment="all", alert="labels_biased"}', values: 1x10}
      - {series: 'priorwatch_alert{model="m", segment="all", alert="labels_stale"}', values: 1x10}
      - {series: 'priorwatch_alert{model="m", segment="all", alert="source_down"}', values: 1x10}
      - {series: 'priorwatch_alert{model="m", segment="all", alert="outcomes_stale"}', values: 1x10}
      - {series: 'priorwatch_alert{model="m", segment="all", alert="rows_rejected"}', values: 1x10}
      - {series: 'priorwatch_mature_outcomes{model="m", segment="all", window="2w", class="good"}', values: 900x10}
      - {series: 'priorwatch_label_coverage_ratio{model="m", segment="all", window="2w", class="defect"}', values: 1x10}
      - {series: 'priorwatch_label_coverage_ratio{model="m", segment="all", window="2w", class="good"}', values: 0.02x10}
      - {series: 'priorwatch_source_up{model="m", source="outcomes"}', values: 1x10}
      - {series: 'priorwatch_source_up{model="m", source="labels"}', values: 0x10}
      - {series: 'priorwatch_last_success_timestamp_seconds{model="m", source="outcomes"}', values: 0+60x10}
      - {series: 'priorwatch_last_success_timestamp_seconds{model="m", source="labels"}', values: 60x10}
      - {series: 'priorwatch_newest_outcome_timestamp_seconds{model="m"}', values: 120x10}
      - {series: 'priorwatch_rows_rejected_total{model="m", reason="unknown_label"}', values: 0x4 40x5}
      - {series: 'priorwatch_rows_rejected_total{model="m", reason="bad_count"}', values: 7x10}
    alert_rule_test:
      - eval_time: 10m
        alertname: PriorwatchLabelsBiased
        exp_alerts:
          - exp_labels: &warning {model: m, segment: all, severity: warning}
            exp_annotations:
              summary: "m: late or selective labels would bias the estimates"
              description: >-
                Over 2w, the share of rows with a label, by predicted class, is defect 100%, good 2%. Estimates are
                withheld until labels.mode or labels.maturity says how labels arrive.
              runbook_url: docs/runbook.md#labels_biased
      - eval_time: 10m
        alertname: PriorwatchLabelsStale
        exp_alerts:
          - exp_labels: *warning
            exp_annotations:
              summary: "m: no new labels are arriving"
              description: >-
                Over 2w, the share of rows with a label, by predicted class, is defect 100%, good 2%. Check the job
                that delivers labels, or set labels.maturity or labels.stale_after if this is usual.
              runbook_url: docs/runbook.md#labels_stale
      - eval_time: 10m
        alertname: PriorwatchSourceDown
        exp_alerts:
          - exp_labels: *warning
            exp_annotations:
              summary: "m: a source keeps failing"
              description: "Failing source: labels. Time since its last good pull: 9m 0s. The log gives the cause."
              runbook_url: docs/runbook.md#source_down
      - eval_time: 10m
        alertname: PriorwatchOutcomesStale
        exp_alerts:
          - exp_labels: *warning
            exp_annotations:
              summary: "m: no new outcomes are arriving"
              description: >-
                The newest outcome is 8m 0s old. Check the job that delivers outcomes, or set alerts.stale_after if
                this is usual.
              runbook_url: docs/runbook.md#outcomes_stale
      - eval_time: 10m
        alertname: PriorwatchRowsRejected
        exp_alerts:
          - exp_labels: *warning
            exp_annotations:
              summary: "m: many rows are being refused"
              description: "Rows refused, in the last day or else in all: 40 unknown_label. The log names file and line."
              runbook_url: docs/runbook.md#rows_rejected

  - name: an alert is held through an hour of failed scrapes and a restart, and resolves on a 0
    interval: 1m
    input_series:
      - {series: 'up{job="priorwatch", instance="a"}', values: 1x4 0x59 1x10}
      - {series: 'priorwatch_alert{job="priorwatch", instance="a", model="m", segment="all", alert="prior_drift"}', values: 1x4 stale _x61 1x2 0x5}
    promql_expr_test:
      - {eval_time: 69m, expr: 'count_over_time(ALERTS{model="m"}[2h])', exp_samples: [{value: 70, labels: &drift '{alertname="PriorwatchPriorDrift", alertstate="firing", model="m", segment="all", severity="warning"}'}]}
      - {eval_time: 70m, expr: 'ALERTS{model="m"}'}
    alert_rule_test:
      - {eval_time: 9m, alertname: PriorwatchDaemonDown}
      - eval_time: 10m
        alertname: PriorwatchDaemonDown
        exp_alerts:
          - exp_labels: {job: priorwatch, instance: a, severity: critical}
            exp_annotations:
              summary: "a: priorwatch cannot be scraped"
              description: >-
                Scrapes of a have failed for at least 5 minutes, so no model there is watched. Read the target's
                error in Prometheus, then the daemon's log. Alerts that were firing are held.
              runbook_url: docs/runbook.md#daemon_down

  - name: an alert stays the same one when the daemon comes back at another address
    interval: 1m
    input_series:
      - {series: 'priorwatch_alert{job="priorwatch", instance="a", pod="a", model="m", segment="all", alert="prior_drift"}', values: 1x4 stale}
      - {series: 'priorwatch_alert{job="priorwatch", instance="b", pod="b", model="m", segment="all", alert="prior_drift"}', values: _x13 1x1 0x5}
    promql_expr_test:
      - {eval_time: 14m, expr: 'count_over_time(ALERTS{model="m"}[1h])', exp_samples: [{value: 15, labels: *drift}]}
      - {eval_time: 15m, expr: 'ALERTS{model="m"}'}

  - name: the alert of a model that was removed ends, and a later failed scrape does not bring it back
    interval: 1m
    input_series:
      - {series: 'up{job="priorwatch", instance="a"}', values: 1x29 0x9}
      - {series: 'priorwatch_alert{job="priorwatch", instance="a", model="m", segment="all", alert="prior_drift"}', values: 1x4 stale}
    promql_expr_test:
      - {eval_time: 18m, expr: 'ALERTS{model="m"} * 1', exp_samples: [{value: 1, labels: *drift}]}
      - {eval_time: 39m, expr: 'count_over_time(ALERTS{model="m"}[19m])'}

  - name: the rules stand down while pushes succeed, then take over and keep the alert until it ends
    interval: 1m
    input_series:
      - {series: 'priorwatch_model_info{job="priorwatch", instance="a", model="m"}', values: 1x40}
      - {series: 'priorwatch_alertmanager_last_success_timestamp_seconds{job="priorwatch", instance="a"}', values: 0+60x10 600x8 1200+60x20}
      - {series: 'priorwatch_alert{job="priorwatch", instance="a", model="m", segment="all", alert="prior_drift"}', values: 1x29 0x4 1x5}
    promql_expr_test:
      - {eval_time: 14m, expr: 'count_over_time(ALERTS{model="m"}[1h])'}
      # From minute 15 to 29. The next episode is pushed again.
      - {eval_time: 40m, expr: 'count_over_time(ALERTS{model="m"}[1h])', exp_samples: [{value: 15, labels: *drift}]}

  - name: the pushes of one daemon do not silence the models of another
    interval: 1m
    input_series:
      - {series: 'priorwatch_model_info{job="priorwatch", instance="a", model="m"}', values: 1x1}
      - {series: 'priorwatch_model_info{job="priorwatch", instance="b", model="other"}', values: 1x1}
      - {series: 'priorwatch_alertmanager_last_success_timestamp_seconds{job="priorwatch", instance="b"}', values: 0+60x1}
      - {series: 'priorwatch_alert{job="priorwatch", instance="a", model="m", segment="all", alert="prior_drift"}', values: 1x1}
    promql_expr_test:
      - {eval_time: 1m, expr: 'ALERTS{model="m"} * 1', exp_samples: [{value: 1, labels: *drift}]}

  - name: one job vanishes, and then the last one
    interval: 1m
    input_series:
      - {series: 'up{job="priorwatch-eu", instance="a"}', values: 1x4 stale}
      - {series: 'up{job="priorwatch-us", instance="b"}', values: 1x19 stale}
    alert_rule_test:
      - {eval_time: 9m, alertname: PriorwatchDaemonAbsent}
      - eval_time: 10m
        alertname: PriorwatchDaemonAbsent
        exp_alerts:
          - exp_labels: {job: priorwatch-eu, severity: critical}
            exp_annotations:
              summary: "priorwatch-eu: priorwatch is not among Prometheus's targets"
              description: >-
                Prometheus has had no target for the job priorwatch-eu for at least 5 minutes, so its models are not
                watched. Check the scrape config, and that the daemon is deployed.
              runbook_url: docs/runbook.md#daemon_absent
      - eval_time: 25m
        alertname: PriorwatchDaemonAbsent
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "priorwatch: priorwatch is not among Prometheus's targets"
              description: >-
                Prometheus has had no target for any job with "priorwatch" in its name for at least 5 minutes, so its
                models are not watched. Check the scrape config, and that the daemon is deployed.
              runbook_url: docs/runbook.md#daemon_absent

  - name: one daemon stops finishing cycles, one never finishes any, and one is only slow by design
    interval: 1m
    input_series:
      - {series: 'priorwatch_interval_seconds{job="priorwatch", instance="a"}', values: 60x29 stale 60x9}
      - {series: 'priorwatch_last_cycle_timestamp_seconds{job="priorwatch", instance="a", model="m"}', values: 0x29 stale 0x9}
      - {series: 'priorwatch_last_cycle_timestamp_seconds{job="priorwatch", instance="a", model="n"}', values: 0+60x40}
      - {series: 'priorwatch_interval_seconds{job="priorwatch", instance="b"}', values: 60x40}
      - {series: 'priorwatch_interval_seconds{job="priorwatch", instance="c"}', values: 3600x40}
      - {series: 'priorwatch_last_cycle_timestamp_seconds{job="priorwatch", instance="c", model="o"}', values: 0x40}
    alert_rule_test:
      - {eval_time: 14m, alertname: PriorwatchDaemonStuck}
      - eval_time: 34m
        alertname: PriorwatchDaemonStuck
        exp_alerts:
          - exp_labels: {job: priorwatch, instance: a, severity: critical}
            exp_annotations:
              summary: "a: priorwatch answers, but its cycles do not finish"
              description: "Cycles should end every 1m 0s. Time since the last one: m 34m 0s, n 0s. The figures that it serves are old."
              runbook_url: docs/runbook.md#daemon_stuck
          - exp_labels: {job: priorwatch, instance: b, severity: critical}
            exp_annotations:
              summary: "b: priorwatch answers, but its cycles do not finish"
              description: "Cycles should end every 1m 0s. Time since the last one: unknown. The figures that it serves are old."
              runbook_url: docs/runbook.md#daemon_stuck

  - name: a ledger, a reload and the pushes fail, and go on firing through a failed scrape
    interval: 1m
    input_series:
      - {series: 'priorwatch_model_info{job="priorwatch", instance="a", model="m", team="q"}', values: 1x14 stale}
      - {series: 'priorwatch_model_up{job="priorwatch", instance="a", model="m"}', values: 1 0x13 stale}
      - {series: 'priorwatch_last_success_timestamp_seconds{model="m", source="outcomes"}', values: 0x14 stale}
      - {series: 'priorwatch_config_last_reload_successful{job="priorwatch", instance="a"}', values: 1 0x13 stale}
      - {series: 'priorwatch_config_last_reload_success_timestamp_seconds{job="priorwatch", instance="a"}', values: 0x14 stale}
      - {series: 'priorwatch_alertmanager_push_failures_total{job="priorwatch", instance="a"}', values: 0+2x14 stale}
      - {series: 'priorwatch_alertmanager_push_failures_total{job="priorwatch", instance="blip"}', values: 0x4 1x10}
    promql_expr_test:
      - {eval_time: 15m, expr: 'count_over_time(ALERTS{instance="blip", alertstate="firing"}[1h])'}
    alert_rule_test:
      - eval_time: 15m
        alertname: PriorwatchModelDown
        exp_alerts:
          - exp_labels: {model: m, team: q, severity: critical}
            exp_annotations:
              summary: "m: the model's ledger fails"
              description: >-
                The ledger cannot be used, so there are no figures and no alert can begin or end. Time since the last
                good pull: 15m 0s. The log gives the cause.
              runbook_url: docs/runbook.md#model_down
      - eval_time: 15m
        alertname: PriorwatchReloadFailed
        exp_alerts:
          - exp_labels: {job: priorwatch, instance: a, severity: warning}
            exp_annotations:
              summary: "a: the new config was refused"
              description: >-
                The daemon still runs the config that it loaded 15m 0s ago, and the new one may not start. The log
                names the line.
              runbook_url: docs/runbook.md#reload_failed
      - eval_time: 15m
        alertname: PriorwatchPushFailing
        exp_alerts:
          - exp_labels: {job: priorwatch, instance: a, severity: warning}
            exp_annotations:
              summary: "a: an Alertmanager does not take the pushed alerts"
              description: 10 pushes failed in the last 5 minutes. The log names the Alertmanager and the cause.
              runbook_url: docs/runbook.md#push_failing
