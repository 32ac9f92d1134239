# Written by `make generate`. Change the code in generate/, not this file.
groups:
  - name: priorwatch-models
    rules:
      - record: job:priorwatch_alert:held
        expr: |-
          max without (instance, pod) (priorwatch_alert) == 1
          or (job:priorwatch_alert:held unless max without (instance, pod) (priorwatch_alert)) and max without (instance, pod) (last_over_time(priorwatch_alert[15m]))
          or (job:priorwatch_alert:held unless max without (instance, pod) (priorwatch_alert)) and on (job) min_over_time(up{job=~".*priorwatch.*"}[5m]) == 0
      - record: job:priorwatch_alert:unpushed
        expr: |-
          job:priorwatch_alert:held unless on (job, model) (
            last_over_time(priorwatch_model_info[5m])
            and on (job, instance) time() - last_over_time(priorwatch_alertmanager_last_success_timestamp_seconds[5m]) < 300
          )
          or job:priorwatch_alert:held and job:priorwatch_alert:unpushed
      - alert: PriorwatchAccuracyDiverged
        expr: max without (job, alert) (job:priorwatch_alert:unpushed{alert="accuracy_diverged"})
        labels:
          severity: '{{ if eq $labels.segment "all" }}critical{{ else }}warning{{ end }}'
        annotations:
          summary: '{{ or $labels.model $labels.instance $labels.job "priorwatch" }}{{ with $labels.segment }}{{ if ne . "all"
            }} ({{ . }}){{ end }}{{ end }}: the prior moved, and the reported accuracy no longer holds'
          description: 'The reported accuracy no longer holds, because the prior moved. {{ with query (printf `bottomk(1,
            sum by (window) (max by (window, class) (last_over_time(priorwatch_mature_outcomes{model=%[1]q, segment=%[2]q}[15m])))
            and min by (window) (max by (window, class) (last_over_time(priorwatch_mature_outcomes{model=%[1]q, segment=%[2]q}[15m])))
            >= 30) or topk(1, sum by (window) (max by (window, class) (last_over_time(priorwatch_mature_outcomes{model=%[1]q,
            segment=%[2]q}[15m]))))` $labels.model $labels.segment) }}{{ $window := . | first | label "window" }}Over {{ $window
            }}, the prevalence of {{ range $i, $_ := query (printf `max by (class) (last_over_time(priorwatch_positive_class_info{model=%[1]q}[15m]))
            or on () topk(3, abs(max by (class) (last_over_time(priorwatch_prevalence_ratio{model=%[1]q, segment=%[2]q, window=%[3]q}[15m]))
            - max by (class) (last_over_time(priorwatch_reference_prevalence_ratio{model=%[1]q, segment=%[2]q}[15m]))))` $labels.model
            $labels.segment $window) | sortByLabel "class" }}{{ if $i }}, {{ end }}{{ $class := .Labels.class }}{{ $class
            }} is {{ with query (printf `max (last_over_time(priorwatch_prevalence_ratio{model=%[1]q, segment=%[2]q, window=%[3]q,
            class=%[4]q}[15m]))` $labels.model $labels.segment $window $class) }}{{ . | first | value | humanizePercentage
            }}{{ else }}unknown{{ end }} ({{ with query (printf `max (last_over_time(priorwatch_prevalence_lower_ratio{model=%[1]q,
            segment=%[2]q, window=%[3]q, class=%[4]q}[15m]))` $labels.model $labels.segment $window $class) }}{{ . | first
            | value | humanizePercentage }}{{ else }}unknown{{ end }} to {{ with query (printf `max (last_over_time(priorwatch_prevalence_upper_ratio{model=%[1]q,
            segment=%[2]q, window=%[3]q, class=%[4]q}[15m]))` $labels.model $labels.segment $window $class) }}{{ . | first
            | value | humanizePercentage }}{{ else }}unknown{{ end }}), against {{ with query (printf `max (last_over_time(priorwatch_reference_prevalence_ratio{model=%[1]q,
            segment=%[2]q, class=%[3]q}[15m]))` $labels.model $labels.segment $class) }}{{ . | first | value | humanizePercentage
            }}{{ else }}unknown{{ end }} in the reference{{ else }}unknown{{ end }}. {{ if query (printf `max (last_over_time(priorwatch_reported_accuracy_ratio{model=%[1]q}[15m]))`
            $labels.model) }}The reported accuracy is {{ with query (printf `max (last_over_time(priorwatch_reported_accuracy_ratio{model=%[1]q}[15m]))`
            $labels.model) }}{{ . | first | value | humanizePercentage }}{{ else }}unknown{{ end }}. {{ end }}Expected accuracy
            at this mix is {{ with query (printf `max (last_over_time(priorwatch_expected_accuracy_ratio{model=%[1]q, segment=%[2]q,
            window=%[3]q}[15m]))` $labels.model $labels.segment $window) }}{{ . | first | value | humanizePercentage }}{{
            else }}unknown{{ end }}, live accuracy {{ with query (printf `max (last_over_time(priorwatch_accuracy_ratio{model=%[1]q,
            segment=%[2]q, window=%[3]q}[15m]))` $labels.model $labels.segment $window) }}{{ . | first | value | humanizePercentage
            }}{{ else }}unknown{{ end }}, and the majority baseline {{ with query (printf `max (last_over_time(priorwatch_majority_baseline_ratio{model=%[1]q,
            segment=%[2]q, window=%[3]q}[15m]))` $labels.model $labels.segment $window) }}{{ . | first | value | humanizePercentage
            }}{{ else }}unknown{{ end }}.{{ if query (printf `max (last_over_time(priorwatch_positive_class_info{model=%[1]q}[15m]))`
            $labels.model) }} The review queue is {{ with query (printf `100000 * max without (class) ((max by (class) (last_over_time(priorwatch_predicted_ratio{model=%[1]q,
            segment=%[2]q, window=%[3]q}[15m]))) and on (class) max by (class) (last_over_time(priorwatch_positive_class_info{model=%[1]q}[15m])))`
            $labels.model $labels.segment $window) }}{{ . | first | value | printf "%.0f" }}{{ else }}unknown{{ end }} per
            100,000 (usually {{ with query (printf `100000 * (max without (class) ((max by (class) (last_over_time(priorwatch_reference_prevalence_ratio{model=%[1]q,
            segment=%[2]q}[15m])) * max by (class) (last_over_time(priorwatch_reference_recall_ratio{model=%[1]q, segment=%[2]q}[15m])))
            and on (class) max by (class) (last_over_time(priorwatch_positive_class_info{model=%[1]q}[15m]))) + max without
            (class) ((max by (class) (last_over_time(priorwatch_reference_prevalence_ratio{model=%[1]q, segment=%[2]q}[15m]))
            * (1 - max by (class) (last_over_time(priorwatch_reference_recall_ratio{model=%[1]q, segment=%[2]q}[15m])))) unless
            on (class) max by (class) (last_over_time(priorwatch_positive_class_info{model=%[1]q}[15m]))))` $labels.model
            $labels.segment) }}{{ . | first | value | printf "%.0f" }}{{ else }}unknown{{ end }}) at a precision of {{ with
            query (printf `max without (class) ((max by (class) (last_over_time(priorwatch_precision_ratio{model=%[1]q, segment=%[2]q,
            window=%[3]q}[15m]))) and on (class) max by (class) (last_over_time(priorwatch_positive_class_info{model=%[1]q}[15m])))`
            $labels.model $labels.segment $window) }}{{ . | first | value | humanizePercentage }}{{ else }}unknown{{ end }}.{{
            end }}{{ if query (printf `max (last_over_time(priorwatch_cost_per_outcome{model=%[1]q, segment=%[2]q, window=%[3]q,
            policy="model"}[15m]))` $labels.model $labels.segment $window) }} Errors cost {{ with query (printf `max (last_over_time(priorwatch_cost_per_outcome{model=%[1]q,
            segment=%[2]q, window=%[3]q, policy="model"}[15m]))` $labels.model $labels.segment $window) }}{{ . | first | value
            | printf "%.3g" }}{{ else }}unknown{{ end }} per outcome, and {{ with query (printf `max (last_over_time(priorwatch_cost_per_outcome{model=%[1]q,
            segment=%[2]q, window=%[3]q, policy="never_flag"}[15m]))` $labels.model $labels.segment $window) }}{{ . | first
            | value | printf "%.3g" }}{{ else }}unknown{{ end }} with no flags at all.{{ end }}{{ if query (printf `max (last_over_time(priorwatch_best_threshold{model=%[1]q,
            segment=%[2]q, window=%[3]q}[15m]))` $labels.model $labels.segment $window) }} The best threshold is {{ with query
            (printf `max (last_over_time(priorwatch_best_threshold{model=%[1]q, segment=%[2]q, window=%[3]q}[15m]))` $labels.model
            $labels.segment $window) }}{{ . | first | value | print }}{{ else }}unknown{{ end }}: recall {{ with query (printf
            `max (last_over_time(priorwatch_best_threshold_recall_ratio{model=%[1]q, segment=%[2]q, window=%[3]q}[15m]))`
            $labels.model $labels.segment $window) }}{{ . | first | value | humanizePercentage }}{{ else }}unknown{{ end }},
            precision {{ with query (printf `max (last_over_time(priorwatch_best_threshold_precision_ratio{model=%[1]q, segment=%[2]q,
            window=%[3]q}[15m]))` $labels.model $labels.segment $window) }}{{ . | first | value | humanizePercentage }}{{
            else }}unknown{{ end }} and a queue of {{ with query (printf `100000 * max (last_over_time(priorwatch_best_threshold_queue_ratio{model=%[1]q,
            segment=%[2]q, window=%[3]q}[15m]))` $labels.model $labels.segment $window) }}{{ . | first | value | printf "%.0f"
            }}{{ else }}unknown{{ end }} per 100,000.{{ end }}{{ else }}The daemon is giving no figures now.{{ end }}'
          runbook_url: '{{ with query (printf `topk(1, last_over_time(priorwatch_runbook_info[1d]))`) }}{{ . | first | label
            "url" }}{{ else }}docs/runbook.md{{ end }}#accuracy_diverged'
      - alert: PriorwatchPriorDrift
        expr: max without (job, alert) (job:priorwatch_alert:unpushed{alert="prior_drift"})
        labels:
          severity: warning
        annotations:
          summary: '{{ or $labels.model $labels.instance $labels.job "priorwatch" }}{{ with $labels.segment }}{{ if ne . "all"
            }} ({{ . }}){{ end }}{{ end }}: the class mix has left its reference'
          description: '{{ with query (printf `bottomk(1, sum by (window) (max by (window, class) (last_over_time(priorwatch_mature_outcomes{model=%[1]q,
            segment=%[2]q}[15m]))) and min by (window) (max by (window, class) (last_over_time(priorwatch_mature_outcomes{model=%[1]q,
            segment=%[2]q}[15m]))) >= 30) or topk(1, sum by (window) (max by (window, class) (last_over_time(priorwatch_mature_outcomes{model=%[1]q,
            segment=%[2]q}[15m]))))` $labels.model $labels.segment) }}{{ $window := . | first | label "window" }}Over {{ $window
            }}, the prevalence of {{ range $i, $_ := query (printf `max by (class) (last_over_time(priorwatch_positive_class_info{model=%[1]q}[15m]))
            or on () topk(3, abs(max by (class) (last_over_time(priorwatch_prevalence_ratio{model=%[1]q, segment=%[2]q, window=%[3]q}[15m]))
            - max by (class) (last_over_time(priorwatch_reference_prevalence_ratio{model=%[1]q, segment=%[2]q}[15m]))))` $labels.model
            $labels.segment $window) | sortByLabel "class" }}{{ if $i }}, {{ end }}{{ $class := .Labels.class }}{{ $class
            }} is {{ with query (printf `max (last_over_time(priorwatch_prevalence_ratio{model=%[1]q, segment=%[2]q, window=%[3]q,
            class=%[4]q}[15m]))` $labels.model $labels.segment $window $class) }}{{ . | first | value | humanizePercentage
            }}{{ else }}unknown{{ end }} ({{ with query (printf `max (last_over_time(priorwatch_prevalence_lower_ratio{model=%[1]q,
            segment=%[2]q, window=%[3]q, class=%[4]q}[15m]))` $labels.model $labels.segment $window $class) }}{{ . | first
            | value | humanizePercentage }}{{ else }}unknown{{ end }} to {{ with query (printf `max (last_over_time(priorwatch_prevalence_upper_ratio{model=%[1]q,
            segment=%[2]q, window=%[3]q, class=%[4]q}[15m]))` $labels.model $labels.segment $window $class) }}{{ . | first
            | value | humanizePercentage }}{{ else }}unknown{{ end }}), against {{ with query (printf `max (last_over_time(priorwatch_reference_prevalence_ratio{model=%[1]q,
            segment=%[2]q, class=%[3]q}[15m]))` $labels.model $labels.segment $class) }}{{ . | first | value | humanizePercentage
            }}{{ else }}unknown{{ end }} in the reference{{ else }}unknown{{ end }}. {{ if query (printf `max (last_over_time(priorwatch_reported_accuracy_ratio{model=%[1]q}[15m]))`
            $labels.model) }}The reported accuracy is {{ with query (printf `max (last_over_time(priorwatch_reported_accuracy_ratio{model=%[1]q}[15m]))`
            $labels.model) }}{{ . | first | value | humanizePercentage }}{{ else }}unknown{{ end }}. {{ end }}Expected accuracy
            at this mix is {{ with query (printf `max (last_over_time(priorwatch_expected_accuracy_ratio{model=%[1]q, segment=%[2]q,
            window=%[3]q}[15m]))` $labels.model $labels.segment $window) }}{{ . | first | value | humanizePercentage }}{{
            else }}unknown{{ end }}, live accuracy {{ with query (printf `max (last_over_time(priorwatch_accuracy_ratio{model=%[1]q,
            segment=%[2]q, window=%[3]q}[15m]))` $labels.model $labels.segment $window) }}{{ . | first | value | humanizePercentage
            }}{{ else }}unknown{{ end }}, and the majority baseline {{ with query (printf `max (last_over_time(priorwatch_majority_baseline_ratio{model=%[1]q,
            segment=%[2]q, window=%[3]q}[15m]))` $labels.model $labels.segment $window) }}{{ . | first | value | humanizePercentage
            }}{{ else }}unknown{{ end }}.{{ if query (printf `max (last_over_time(priorwatch_positive_class_info{model=%[1]q}[15m]))`
            $labels.model) }} The review queue is {{ with query (printf `100000 * max without (class) ((max by (class) (last_over_time(priorwatch_predicted_ratio{model=%[1]q,
            segment=%[2]q, window=%[3]q}[15m]))) and on (class) max by (class) (last_over_time(priorwatch_positive_class_info{model=%[1]q}[15m])))`
            $labels.model $labels.segment $window) }}{{ . | first | value | printf "%.0f" }}{{ else }}unknown{{ end }} per
            100,000 (usually {{ with query (printf `100000 * (max without (class) ((max by (class) (last_over_time(priorwatch_reference_prevalence_ratio{model=%[1]q,
            segment=%[2]q}[15m])) * max by (class) (last_over_time(priorwatch_reference_recall_ratio{model=%[1]q, segment=%[2]q}[15m])))
            and on (class) max by (class) (last_over_time(priorwatch_positive_class_info{model=%[1]q}[15m]))) + max without
            (class) ((max by (class) (last_over_time(priorwatch_reference_prevalence_ratio{model=%[1]q, segment=%[2]q}[15m]))
            * (1 - max by (class) (last_over_time(priorwatch_reference_recall_ratio{model=%[1]q, segment=%[2]q}[15m])))) unless
            on (class) max by (class) (last_over_time(priorwatch_positive_class_info{model=%[1]q}[15m]))))` $labels.model
            $labels.segment) }}{{ . | first | value | printf "%.0f" }}{{ else }}unknown{{ end }}) at a precision of {{ with
            query (printf `max without (class) ((max by (class) (last_over_time(priorwatch_precision_ratio{model=%[1]q, segment=%[2]q,
            window=%[3]q}[15m]))) and on (class) max by (class) (last_over_time(priorwatch_positive_class_info{model=%[1]q}[15m])))`
            $labels.model $labels.segment $window) }}{{ . | first | value | humanizePercentage }}{{ else }}unknown{{ end }}.{{
            end }}{{ if query (printf `max (last_over_time(priorwatch_cost_per_outcome{model=%[1]q, segment=%[2]q, window=%[3]q,
            policy="model"}[15m]))` $labels.model $labels.segment $window) }} Errors cost {{ with query (printf `max (last_over_time(priorwatch_cost_per_outcome{model=%[1]q,
            segment=%[2]q, window=%[3]q, policy="model"}[15m]))` $labels.model $labels.segment $window) }}{{ . | first | value
            | printf "%.3g" }}{{ else }}unknown{{ end }} per outcome, and {{ with query (printf `max (last_over_time(priorwatch_cost_per_outcome{model=%[1]q,
            segment=%[2]q, window=%[3]q, policy="never_flag"}[15m]))` $labels.model $labels.segment $window) }}{{ . | first
            | value | printf "%.3g" }}{{ else }}unknown{{ end }} with no flags at all.{{ end }}{{ if query (printf `max (last_over_time(priorwatch_best_threshold{model=%[1]q,
            segment=%[2]q, window=%[3]q}[15m]))` $labels.model $labels.segment $window) }} The best threshold is {{ with query
            (printf `max (last_over_time(priorwatch_best_threshold{model=%[1]q, segment=%[2]q, window=%[3]q}[15m]))` $labels.model
            $labels.segment $window) }}{{ . | first | value | print }}{{ else }}unknown{{ end }}: recall {{ with query (printf
            `max (last_over_time(priorwatch_best_threshold_recall_ratio{model=%[1]q, segment=%[2]q, window=%[3]q}[15m]))`
            $labels.model $labels.segment $window) }}{{ . | first | value | humanizePercentage }}{{ else }}unknown{{ end }},
            precision {{ with query (printf `max (last_over_time(priorwatch_best_threshold_precision_ratio{model=%[1]q, segment=%[2]q,
            window=%[3]q}[15m]))` $labels.model $labels.segment $window) }}{{ . | first | value | humanizePercentage }}{{
            else }}unknown{{ end }} and a queue of {{ with query (printf `100000 * max (last_over_time(priorwatch_best_threshold_queue_ratio{model=%[1]q,
            segment=%[2]q, window=%[3]q}[15m]))` $labels.model $labels.segment $window) }}{{ . | first | value | printf "%.0f"
            }}{{ else }}unknown{{ end }} per 100,000.{{ end }}{{ else }}The daemon is giving no figures now.{{ end }}'
          runbook_url: '{{ with query (printf `topk(1, last_over_time(priorwatch_runbook_info[1d]))`) }}{{ . | first | label
            "url" }}{{ else }}docs/runbook.md{{ end }}#prior_drift'
      - alert: PriorwatchRecallDropped
        expr: max without (job, alert) (job:priorwatch_alert:unpushed{alert="recall_dropped"})
        labels:
          severity: '{{ if eq $labels.segment "all" }}critical{{ else }}warning{{ end }}'
        annotations:
          summary: '{{ or $labels.model $labels.instance $labels.job "priorwatch" }}{{ with $labels.segment }}{{ if ne . "all"
            }} ({{ . }}){{ end }}{{ end }}: the recall of a class fell'
          description: '{{ with query (printf `bottomk(1, sum by (window) (max by (window, class) (last_over_time(priorwatch_mature_outcomes{model=%[1]q,
            segment=%[2]q}[15m]))) and min by (window) (max by (window, class) (last_over_time(priorwatch_mature_outcomes{model=%[1]q,
            segment=%[2]q}[15m]))) >= 30) or topk(1, sum by (window) (max by (window, class) (last_over_time(priorwatch_mature_outcomes{model=%[1]q,
            segment=%[2]q}[15m]))))` $labels.model $labels.segment) }}{{ $window := . | first | label "window" }}Over {{ $window
            }}, the recall of {{ $labels.class }} is {{ with query (printf `max (last_over_time(priorwatch_recall_ratio{model=%[1]q,
            segment=%[2]q, window=%[3]q, class=%[4]q}[15m]))` $labels.model $labels.segment $window $labels.class) }}{{ .
            | first | value | humanizePercentage }}{{ else }}unknown{{ end }} ({{ with query (printf `max (last_over_time(priorwatch_recall_lower_ratio{model=%[1]q,
            segment=%[2]q, window=%[3]q, class=%[4]q}[15m]))` $labels.model $labels.segment $window $labels.class) }}{{ .
            | first | value | humanizePercentage }}{{ else }}unknown{{ end }} to {{ with query (printf `max (last_over_time(priorwatch_recall_upper_ratio{model=%[1]q,
            segment=%[2]q, window=%[3]q, class=%[4]q}[15m]))` $labels.model $labels.segment $window $labels.class) }}{{ .
            | first | value | humanizePercentage }}{{ else }}unknown{{ end }}), against {{ with query (printf `max (last_over_time(priorwatch_reference_recall_ratio{model=%[1]q,
            segment=%[2]q, class=%[3]q}[15m]))` $labels.model $labels.segment $labels.class) }}{{ . | first | value | humanizePercentage
            }}{{ else }}unknown{{ end }} in the reference{{ if query (printf `max (last_over_time(priorwatch_evaluation_recall_ratio{model=%[1]q,
            class=%[2]q}[15m]))` $labels.model $labels.class) }} and {{ with query (printf `max (last_over_time(priorwatch_evaluation_recall_ratio{model=%[1]q,
            class=%[2]q}[15m]))` $labels.model $labels.class) }}{{ . | first | value | humanizePercentage }}{{ else }}unknown{{
            end }} in the evaluation{{ end }}. Meanwhile the prevalence of {{ range $i, $_ := query (printf `max by (class)
            (last_over_time(priorwatch_positive_class_info{model=%[1]q}[15m])) or on () topk(3, abs(max by (class) (last_over_time(priorwatch_prevalence_ratio{model=%[1]q,
            segment=%[2]q, window=%[3]q}[15m])) - max by (class) (last_over_time(priorwatch_reference_prevalence_ratio{model=%[1]q,
            segment=%[2]q}[15m]))))` $labels.model $labels.segment $window) | sortByLabel "class" }}{{ if $i }}, {{ end }}{{
            $class := .Labels.class }}{{ $class }} is {{ with query (printf `max (last_over_time(priorwatch_prevalence_ratio{model=%[1]q,
            segment=%[2]q, window=%[3]q, class=%[4]q}[15m]))` $labels.model $labels.segment $window $class) }}{{ . | first
            | value | humanizePercentage }}{{ else }}unknown{{ end }} ({{ with query (printf `max (last_over_time(priorwatch_prevalence_lower_ratio{model=%[1]q,
            segment=%[2]q, window=%[3]q, class=%[4]q}[15m]))` $labels.model $labels.segment $window $class) }}{{ . | first
            | value | humanizePercentage }}{{ else }}unknown{{ end }} to {{ with query (printf `max (last_over_time(priorwatch_prevalence_upper_ratio{model=%[1]q,
            segment=%[2]q, window=%[3]q, class=%[4]q}[15m]))` $labels.model $labels.segment $window $class) }}{{ . | first
            | value | humanizePercentage }}{{ else }}unknown{{ end }}), against {{ with query (printf `max (last_over_time(priorwatch_reference_prevalence_ratio{model=%[1]q,
            segment=%[2]q, class=%[3]q}[15m]))` $labels.model $labels.segment $class) }}{{ . | first | value | humanizePercentage
            }}{{ else }}unknown{{ end }} in the reference{{ else }}unknown{{ end }}. {{ if query (printf `max (last_over_time(priorwatch_reported_accuracy_ratio{model=%[1]q}[15m]))`
            $labels.model) }}The reported accuracy is {{ with query (printf `max (last_over_time(priorwatch_reported_accuracy_ratio{model=%[1]q}[15m]))`
            $labels.model) }}{{ . | first | value | humanizePercentage }}{{ else }}unknown{{ end }}. {{ end }}Expected accuracy
            at this mix is {{ with query (printf `max (last_over_time(priorwatch_expected_accuracy_ratio{model=%[1]q, segment=%[2]q,
            window=%[3]q}[15m]))` $labels.model $labels.segment $window) }}{{ . | first | value | humanizePercentage }}{{
            else }}unknown{{ end }}, live accuracy {{ with query (printf `max (last_over_time(priorwatch_accuracy_ratio{model=%[1]q,
            segment=%[2]q, window=%[3]q}[15m]))` $labels.model $labels.segment $window) }}{{ . | first | value | humanizePercentage
            }}{{ else }}unknown{{ end }}, and the majority baseline {{ with query (printf `max (last_over_time(priorwatch_majority_baseline_ratio{model=%[1]q,
            segment=%[2]q, window=%[3]q}[15m]))` $labels.model $labels.segment $window) }}{{ . | first | value | humanizePercentage
            }}{{ else }}unknown{{ end }}.{{ if query (printf `max (last_over_time(priorwatch_positive_class_info{model=%[1]q}[15m]))`
            $labels.model) }} The review queue is {{ with query (printf `100000 * max without (class) ((max by (class) (last_over_time(priorwatch_predicted_ratio{model=%[1]q,
            segment=%[2]q, window=%[3]q}[15m]))) and on (class) max by (class) (last_over_time(priorwatch_positive_class_info{model=%[1]q}[15m])))`
            $labels.model $labels.segment $window) }}{{ . | first | value | printf "%.0f" }}{{ else }}unknown{{ end }} per
            100,000 (usually {{ with query (printf `100000 * (max without (class) ((max by (class) (last_over_time(priorwatch_reference_prevalence_ratio{model=%[1]q,
            segment=%[2]q}[15m])) * max by (class) (last_over_time(priorwatch_reference_recall_ratio{model=%[1]q, segment=%[2]q}[15m])))
            and on (class) max by (class) (last_over_time(priorwatch_positive_class_info{model=%[1]q}[15m]))) + max without
            (class) ((max by (class) (last_over_time(priorwatch_reference_prevalence_ratio{model=%[1]q, segment=%[2]q}[15m]))
            * (1 - max by (class) (last_over_time(priorwatch_reference_recall_ratio{model=%[1]q, segment=%[2]q}[15m])))) unless
            on (class) max by (class) (last_over_time(priorwatch_positive_class_info{model=%[1]q}[15m]))))` $labels.model
            $labels.segment) }}{{ . | first | value | printf "%.0f" }}{{ else }}unknown{{ end }}) at a precision of {{ with
            query (printf `max without (class) ((max by (class) (last_over_time(priorwatch_precision_ratio{model=%[1]q, segment=%[2]q,
            window=%[3]q}[15m]))) and on (class) max by (class) (last_over_time(priorwatch_positive_class_info{model=%[1]q}[15m])))`
            $labels.model $labels.segment $window) }}{{ . | first | value | humanizePercentage }}{{ else }}unknown{{ end }}.{{
            end }}{{ if query (printf `max (last_over_time(priorwatch_cost_per_outcome{model=%[1]q, segment=%[2]q, window=%[3]q,
            policy="model"}[15m]))` $labels.model $labels.segment $window) }} Errors cost {{ with query (printf `max (last_over_time(priorwatch_cost_per_outcome{model=%[1]q,
            segment=%[2]q, window=%[3]q, policy="model"}[15m]))` $labels.model $labels.segment $window) }}{{ . | first | value
            | printf "%.3g" }}{{ else }}unknown{{ end }} per outcome, and {{ with query (printf `max (last_over_time(priorwatch_cost_per_outcome{model=%[1]q,
            segment=%[2]q, window=%[3]q, policy="never_flag"}[15m]))` $labels.model $labels.segment $window) }}{{ . | first
            | value | printf "%.3g" }}{{ else }}unknown{{ end }} with no flags at all.{{ end }}{{ if query (printf `max (last_over_time(priorwatch_best_threshold{model=%[1]q,
            segment=%[2]q, window=%[3]q}[15m]))` $labels.model $labels.segment $window) }} The best threshold is {{ with query
            (printf `max (last_over_time(priorwatch_best_threshold{model=%[1]q, segment=%[2]q, window=%[3]q}[15m]))` $labels.model
            $labels.segment $window) }}{{ . | first | value | print }}{{ else }}unknown{{ end }}: recall {{ with query (printf
            `max (last_over_time(priorwatch_best_threshold_recall_ratio{model=%[1]q, segment=%[2]q, window=%[3]q}[15m]))`
            $labels.model $labels.segment $window) }}{{ . | first | value | humanizePercentage }}{{ else }}unknown{{ end }},
            precision {{ with query (printf `max (last_over_time(priorwatch_best_threshold_precision_ratio{model=%[1]q, segment=%[2]q,
            window=%[3]q}[15m]))` $labels.model $labels.segment $window) }}{{ . | first | value | humanizePercentage }}{{
            else }}unknown{{ end }} and a queue of {{ with query (printf `100000 * max (last_over_time(priorwatch_best_threshold_queue_ratio{model=%[1]q,
            segment=%[2]q, window=%[3]q}[15m]))` $labels.model $labels.segment $window) }}{{ . | first | value | printf "%.0f"
            }}{{ else }}unknown{{ end }} per 100,000.{{ end }}{{ else }}The daemon is giving no figures now.{{ end }}'
          runbook_url: '{{ with query (printf `topk(1, last_over_time(priorwatch_runbook_info[1d]))`) }}{{ . | first | label
            "url" }}{{ else }}docs/runbook.md{{ end }}#recall_dropped'
      - alert: PriorwatchEvaluationMixMismatch
        expr: max without (job, alert) (job:priorwatch_alert:unpushed{alert="evaluation_mix_mismatch", segment="all"})
        labels:
          severity: info
        annotations:
          summary: '{{ or $labels.model $labels.instance $labels.job "priorwatch" }}{{ with $labels.segment }}{{ if ne . "all"
            }} ({{ . }}){{ end }}{{ end }}: the reported accuracy was measured at another class mix'
          description: '{{ with query (printf `topk(1, sum by (window) (max by (window, class) (last_over_time(priorwatch_mature_outcomes{model=%[1]q,
            segment=%[2]q}[15m]))))` $labels.model $labels.segment) }}{{ $window := . | first | label "window" }}Over {{ $window
            }}, the prevalence of {{ range $i, $_ := query (printf `max by (class) (last_over_time(priorwatch_positive_class_info{model=%[1]q}[15m]))
            or on () topk(3, abs(max by (class) (last_over_time(priorwatch_prevalence_ratio{model=%[1]q, segment=%[2]q, window=%[3]q}[15m]))
            - max by (class) (last_over_time(priorwatch_evaluation_prevalence_ratio{model=%[1]q}[15m]))))` $labels.model $labels.segment
            $window) | sortByLabel "class" }}{{ if $i }}, {{ end }}{{ $class := .Labels.class }}{{ $class }} is {{ with query
            (printf `max (last_over_time(priorwatch_prevalence_ratio{model=%[1]q, segment=%[2]q, window=%[3]q, class=%[4]q}[15m]))`
            $labels.model $labels.segment $window $class) }}{{ . | first | value | humanizePercentage }}{{ else }}unknown{{
            end }} ({{ with query (printf `max (last_over_time(priorwatch_prevalence_lower_ratio{model=%[1]q, segment=%[2]q,
            window=%[3]q, class=%[4]q}[15m]))` $labels.model $labels.segment $window $class) }}{{ . | first | value | humanizePercentage
            }}{{ else }}unknown{{ end }} to {{ with query (printf `max (last_over_time(priorwatch_prevalence_upper_ratio{model=%[1]q,
            segment=%[2]q, window=%[3]q, class=%[4]q}[15m]))` $labels.model $labels.segment $window $class) }}{{ . | first
            | value | humanizePercentage }}{{ else }}unknown{{ end }}), against {{ with query (printf `max (last_over_time(priorwatch_evaluation_prevalence_ratio{model=%[1]q,
            class=%[2]q}[15m]))` $labels.model $class) }}{{ . | first | value | humanizePercentage }}{{ else }}unknown{{ end
            }} in the evaluation{{ else }}unknown{{ end }}. {{ if query (printf `max (last_over_time(priorwatch_reported_accuracy_ratio{model=%[1]q}[15m]))`
            $labels.model) }}The reported accuracy is {{ with query (printf `max (last_over_time(priorwatch_reported_accuracy_ratio{model=%[1]q}[15m]))`
            $labels.model) }}{{ . | first | value | humanizePercentage }}{{ else }}unknown{{ end }}. {{ end }}Expected accuracy
            at this mix is {{ with query (printf `max (last_over_time(priorwatch_expected_accuracy_ratio{model=%[1]q, segment=%[2]q,
            window=%[3]q}[15m]))` $labels.model $labels.segment $window) }}{{ . | first | value | humanizePercentage }}{{
            else }}unknown{{ end }}, live accuracy {{ with query (printf `max (last_over_time(priorwatch_accuracy_ratio{model=%[1]q,
            segment=%[2]q, window=%[3]q}[15m]))` $labels.model $labels.segment $window) }}{{ . | first | value | humanizePercentage
            }}{{ else }}unknown{{ end }}, and the majority baseline {{ with query (printf `max (last_over_time(priorwatch_majority_baseline_ratio{model=%[1]q,
            segment=%[2]q, window=%[3]q}[15m]))` $labels.model $labels.segment $window) }}{{ . | first | value | humanizePercentage
            }}{{ else }}unknown{{ end }}.{{ else }}The daemon is giving no figures now.{{ end }} Quote the recalls, not the
            accuracy.'
          runbook_url: '{{ with query (printf `topk(1, last_over_time(priorwatch_runbook_info[1d]))`) }}{{ . | first | label
            "url" }}{{ else }}docs/runbook.md{{ end }}#evaluation_mix_mismatch'
      - alert: PriorwatchBelowBaseline
        expr: max without (job, alert) (job:priorwatch_alert:unpushed{alert="below_baseline", segment="all"})
        labels:
          severity: info
        annotations:
          summary: '{{ or $labels.model $labels.instance $labels.job "priorwatch" }}{{ with $labels.segment }}{{ if ne . "all"
            }} ({{ . }}){{ end }}{{ end }}: accuracy is under the majority baseline'
          description: '{{ with query (printf `topk(1, sum by (window) (max by (window, class) (last_over_time(priorwatch_mature_outcomes{model=%[1]q,
            segment=%[2]q}[15m]))))` $labels.model $labels.segment) }}{{ $window := . | first | label "window" }}Over {{ $window
            }}, accuracy is {{ with query (printf `max (last_over_time(priorwatch_accuracy_ratio{model=%[1]q, segment=%[2]q,
            window=%[3]q}[15m]))` $labels.model $labels.segment $window) }}{{ . | first | value | humanizePercentage }}{{
            else }}unknown{{ end }}, and always guessing the commonest class scores {{ with query (printf `max (last_over_time(priorwatch_majority_baseline_ratio{model=%[1]q,
            segment=%[2]q, window=%[3]q}[15m]))` $labels.model $labels.segment $window) }}{{ . | first | value | humanizePercentage
            }}{{ else }}unknown{{ end }}.{{ else }}The daemon is giving no figures now.{{ end }} That is usual for a rare
            class: judge the model by recall and precision.'
          runbook_url: '{{ with query (printf `topk(1, last_over_time(priorwatch_runbook_info[1d]))`) }}{{ . | first | label
            "url" }}{{ else }}docs/runbook.md{{ end }}#below_baseline'
      - alert: PriorwatchFlagRateShifted
        expr: max without (job, alert) (job:priorwatch_alert:unpushed{alert="flag_rate_shifted"})
        labels:
          severity: warning
        annotations:
          summary: '{{ or $labels.model $labels.instance $labels.job "priorwatch" }}{{ with $labels.segment }}{{ if ne . "all"
            }} ({{ . }}){{ end }}{{ end }}: the mix of predictions moved; labels will tell why'
          description: '{{ with query (printf `bottomk(1, sum by (window) (max by (window, actual, predicted) (last_over_time(priorwatch_outcomes{model=%[1]q,
            segment=%[2]q}[15m]))) > 0)` $labels.model $labels.segment) }}{{ $window := . | first | label "window" }}Over
            {{ $window }}, the model predicted {{ range $i, $_ := query (printf `max by (class) (last_over_time(priorwatch_positive_class_info{model=%[1]q}[15m]))
            or on () topk(3, abs(max by (class) (last_over_time(priorwatch_predicted_ratio{model=%[1]q, segment=%[2]q, window=%[3]q}[15m]))
            - max by (class) (last_over_time(priorwatch_reference_predicted_ratio{model=%[1]q}[15m]))))` $labels.model $labels.segment
            $window) | sortByLabel "class" }}{{ if $i }}, {{ end }}{{ $class := .Labels.class }}{{ with query (printf `max
            (last_over_time(priorwatch_predicted_ratio{model=%[1]q, segment=%[2]q, window=%[3]q, class=%[4]q}[15m]))` $labels.model
            $labels.segment $window $class) }}{{ . | first | value | humanizePercentage }}{{ else }}unknown{{ end }} as {{
            $class }} (usually {{ with query (printf `max (last_over_time(priorwatch_reference_predicted_ratio{model=%[1]q,
            class=%[2]q}[15m]))` $labels.model $class) }}{{ . | first | value | humanizePercentage }}{{ else }}unknown{{ end
            }}){{ else }}unknown{{ end }}.{{ else }}The daemon is giving no figures now.{{ end }} The prior, the inputs or
            the model changed; labels will tell.'
          runbook_url: '{{ with query (printf `topk(1, last_over_time(priorwatch_runbook_info[1d]))`) }}{{ . | first | label
            "url" }}{{ else }}docs/runbook.md{{ end }}#flag_rate_shifted'
      - alert: PriorwatchLabelsBiased
        expr: max without (job, alert) (job:priorwatch_alert:unpushed{alert="labels_biased"})
        labels:
          severity: warning
        annotations:
          summary: '{{ or $labels.model $labels.instance $labels.job "priorwatch" }}{{ with $labels.segment }}{{ if ne . "all"
            }} ({{ . }}){{ end }}{{ end }}: late or selective labels would bias the estimates'
          description: '{{ with query (printf `topk(1, sum by (window) (max by (window, class) (last_over_time(priorwatch_mature_outcomes{model=%[1]q,
            segment=%[2]q}[15m]))))` $labels.model $labels.segment) }}{{ $window := . | first | label "window" }}Over {{ $window
            }}, the share of rows with a label, by predicted class, is {{ range $i, $_ := query (printf `max by (class) (last_over_time(priorwatch_label_coverage_ratio{model=%[1]q,
            segment=%[2]q, window=%[3]q}[15m]))` $labels.model $labels.segment $window) | sortByLabel "class" }}{{ if $i }},
            {{ end }}{{ .Labels.class }} {{ .Value | humanizePercentage }}{{ else }}unknown{{ end }}.{{ else }}The daemon
            is giving no figures now.{{ end }} Estimates are withheld until labels.mode or labels.maturity says how labels
            arrive.'
          runbook_url: '{{ with query (printf `topk(1, last_over_time(priorwatch_runbook_info[1d]))`) }}{{ . | first | label
            "url" }}{{ else }}docs/runbook.md{{ end }}#labels_biased'
      - alert: PriorwatchSourceDown
        expr: max without (job, alert) (job:priorwatch_alert:unpushed{alert="source_down"})
        labels:
          severity: warning
        annotations:
          summary: '{{ or $labels.model $labels.instance $labels.job "priorwatch" }}{{ with $labels.segment }}{{ if ne . "all"
            }} ({{ . }}){{ end }}{{ end }}: a source keeps failing'
          description: 'Failing source: {{ range $i, $_ := query (printf `max by (source) (last_over_time(priorwatch_source_up{model=%[1]q}[15m]))
            == 0` $labels.model) | sortByLabel "source" }}{{ if $i }}, {{ end }}{{ .Labels.source }}{{ else }}unknown{{ end
            }}. Time since its last good pull: {{ with query (printf `max(round(time() - max by (source) (last_over_time(priorwatch_last_success_timestamp_seconds{model=%[1]q}[15m]))))`
            $labels.model) }}{{ . | first | value | humanizeDuration }}{{ else }}unknown{{ end }}. The log gives the cause.'
          runbook_url: '{{ with query (printf `topk(1, last_over_time(priorwatch_runbook_info[1d]))`) }}{{ . | first | label
            "url" }}{{ else }}docs/runbook.md{{ end }}#source_down'
      - alert: PriorwatchOutcomesStale
        expr: max without (job, alert) (job:priorwatch_alert:unpushed{alert="outcomes_stale"})
        labels:
          severity: warning
        annotations:
          summary: '{{ or $labels.model $labels.instance $labels.job "priorwatch" }}{{ with $labels.segment }}{{ if ne . "all"
            }} ({{ . }}){{ end }}{{ end }}: no new outcomes are arriving'
          description: The newest outcome is {{ with query (printf `round(time() - max
            (last_over_time(priorwatch_newest_outcome_timestamp_seconds{model=%[1]q}[15m])))` $labels.model) }}{{ . |
            first | value | humanizeDuration }}{{ else }}unknown{{ end }} old. Check the job that delivers outcomes, or
            set alerts.stale_after if this is usual.
          runbook_url: '{{ with query (printf `topk(1, last_over_time(priorwatch_runbook_info[1d]))`) }}{{ . | first | label
            "url" }}{{ else }}docs/runbook.md{{ end }}#outcomes_stale'
      - alert: PriorwatchLabelsStale
        expr: max without (job, alert) (job:priorwatch_alert:unpushed{alert="labels_stale"})
        labels:
          severity: warning
        annotations:
          summary: '{{ or $labels.model $labels.instance $labels.job "priorwatch" }}{{ with $labels.segment }}{{ if ne . "all"
            }} ({{ . }}){{ end }}{{ end }}: no new labels are arriving'
          description: '{{ with query (printf `bottomk(1, sum by (window) (max by (window, class) (last_over_time(priorwatch_mature_outcomes{model=%[1]q,
            segment=%[2]q}[15m]))) and min by (window) (max by (window, class) (last_over_time(priorwatch_mature_outcomes{model=%[1]q,
            segment=%[2]q}[15m]))) >= 30) or topk(1, sum by (window) (max by (window, class) (last_over_time(priorwatch_mature_outcomes{model=%[1]q,
            segment=%[2]q}[15m]))))` $labels.model $labels.segment) }}{{ $window := . | first | label "window" }}Over {{ $window
            }}, the share of rows with a label, by predicted class, is {{ range $i, $_ := query (printf `max by (class) (last_over_time(priorwatch_label_coverage_ratio{model=%[1]q,
            segment=%[2]q, window=%[3]q}[15m]))` $labels.model $labels.segment $window) | sortByLabel "class" }}{{ if $i }},
            {{ end }}{{ .Labels.class }} {{ .Value | humanizePercentage }}{{ else }}unknown{{ end }}.{{ else }}The daemon
            is giving no figures now.{{ end }} Check the job that delivers labels, or set labels.maturity or labels.stale_after
            if this is usual.'
          runbook_url: '{{ with query (printf `topk(1, last_over_time(priorwatch_runbook_info[1d]))`) }}{{ . | first | label
            "url" }}{{ else }}docs/runbook.md{{ end }}#labels_stale'
      - alert: PriorwatchRowsRejected
        expr: max without (job, alert) (job:priorwatch_alert:unpushed{alert="rows_rejected"})
        labels:
          severity: warning
        annotations:
          summary: '{{ or $labels.model $labels.instance $labels.job "priorwatch" }}{{ with $labels.segment }}{{ if ne . "all"
            }} ({{ . }}){{ end }}{{ end }}: many rows are being refused'
          description: 'Rows refused, in the last day or else in all: {{ range $i, $_ := query (printf `round(sum by (reason)
            (increase(priorwatch_rows_rejected_total{model=%[1]q}[1d]))) > 0 or on () max by (reason) (last_over_time(priorwatch_rows_rejected_total{model=%[1]q}[15m]))
            > 0` $labels.model) | sortByLabel "reason" }}{{ if $i }}, {{ end }}{{ .Value | printf "%.0f" }} {{ .Labels.reason
            }}{{ else }}unknown{{ end }}. The log names file and line.'
          runbook_url: '{{ with query (printf `topk(1, last_over_time(priorwatch_runbook_info[1d]))`) }}{{ . | first | label
            "url" }}{{ else }}docs/runbook.md{{ end }}#rows_rejected'
  - name: priorwatch-daemon
    rules:
      - alert: PriorwatchDaemonDown
        expr: up{job=~".*priorwatch.*"} == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: '{{ or $labels.model $labels.instance $labels.job "priorwatch" }}{{ with $labels.segment }}{{ if ne . "all"
            }} ({{ . }}){{ end }}{{ end }}: priorwatch cannot be scraped'
          description: Scrapes of {{ $labels.instance }} have failed for at least 5 minutes, so no model there is
            watched. Read the target's error in Prometheus, then the daemon's log. Alerts that were firing are held.
          runbook_url: '{{ with query (printf `topk(1, last_over_time(priorwatch_runbook_info[1d]))`) }}{{ . | first | label
            "url" }}{{ else }}docs/runbook.md{{ end }}#daemon_down'
      - alert: PriorwatchDaemonAbsent
        expr: |-
          absent(up{job=~".*priorwatch.*"})
          or (0 * max by (job) (last_over_time(up{job=~".*priorwatch.*"}[1d])) unless on (job) up{job=~".*priorwatch.*"}) and on () up{job=~".*priorwatch.*"}
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ or $labels.model $labels.instance $labels.job \"priorwatch\" }}{{ with $labels.segment }}{{ if ne .
            \"all\" }} ({{ . }}){{ end }}{{ end }}: priorwatch is not among Prometheus's targets"
          description: Prometheus has had no target for {{ with $labels.job }}the job {{ . }}{{ else }}any job with
            "priorwatch" in its name{{ end }} for at least 5 minutes, so its models are not watched. Check the scrape
            config, and that the daemon is deployed.
          runbook_url: '{{ with query (printf `topk(1, last_over_time(priorwatch_runbook_info[1d]))`) }}{{ . | first | label
            "url" }}{{ else }}docs/runbook.md{{ end }}#daemon_absent'
      - alert: PriorwatchDaemonStuck
        expr: |-
          max without (model) (time() - last_over_time(priorwatch_last_cycle_timestamp_seconds[15m]))
            > 3 * last_over_time(priorwatch_interval_seconds[15m]) + 900
          or last_over_time(priorwatch_interval_seconds[15m]) unless on (job, instance) last_over_time(priorwatch_last_cycle_timestamp_seconds[15m])
        for: 15m
        labels:
          severity: critical
        annotations:
          summary: '{{ or $labels.model $labels.instance $labels.job "priorwatch" }}{{ with $labels.segment }}{{ if ne . "all"
            }} ({{ . }}){{ end }}{{ end }}: priorwatch answers, but its cycles do not finish'
          description: 'Cycles should end every {{ with query (printf `max (last_over_time(priorwatch_interval_seconds{job=%[1]q,
            instance=%[2]q}[15m]))` $labels.job $labels.instance) }}{{ . | first | value | humanizeDuration }}{{ else }}unknown{{
            end }}. Time since the last one: {{ range $i, $_ := query (printf `topk(5, round(time() - max by (model) (last_over_time(priorwatch_last_cycle_timestamp_seconds{job=%[1]q,
            instance=%[2]q}[15m]))))` $labels.job $labels.instance) | sortByLabel "model" }}{{ if $i }}, {{ end }}{{ .Labels.model
            }} {{ .Value | humanizeDuration }}{{ else }}unknown{{ end }}. The figures that it serves are old.'
          runbook_url: '{{ with query (printf `topk(1, last_over_time(priorwatch_runbook_info[1d]))`) }}{{ . | first | label
            "url" }}{{ else }}docs/runbook.md{{ end }}#daemon_stuck'
      - alert: PriorwatchModelDown
        expr: |-
          max without (job, instance, pod) (
            last_over_time(priorwatch_model_info[15m]) and on (job, instance, model) last_over_time(priorwatch_model_up[15m]) == 0
          )
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ or $labels.model $labels.instance $labels.job \"priorwatch\" }}{{ with $labels.segment }}{{ if ne .
            \"all\" }} ({{ . }}){{ end }}{{ end }}: the model's ledger fails"
          description: 'The ledger cannot be used, so there are no figures and no alert can begin or end. Time since the last
            good pull: {{ with query (printf `round(time() - max (last_over_time(priorwatch_last_success_timestamp_seconds{model=%[1]q}[15m])))`
            $labels.model) }}{{ . | first | value | humanizeDuration }}{{ else }}unknown{{ end }}. The log gives the cause.'
          runbook_url: '{{ with query (printf `topk(1, last_over_time(priorwatch_runbook_info[1d]))`) }}{{ . | first | label
            "url" }}{{ else }}docs/runbook.md{{ end }}#model_down'
      - alert: PriorwatchReloadFailed
        expr: last_over_time(priorwatch_config_last_reload_successful[15m]) == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: '{{ or $labels.model $labels.instance $labels.job "priorwatch" }}{{ with $labels.segment }}{{ if ne . "all"
            }} ({{ . }}){{ end }}{{ end }}: the new config was refused'
          description: The daemon still runs the config that it loaded {{ with query (printf `round(time() - max
            (last_over_time(priorwatch_config_last_reload_success_timestamp_seconds{job=%[1]q, instance=%[2]q}[15m])))`
            $labels.job $labels.instance) }}{{ . | first | value | humanizeDuration }}{{ else }}unknown{{ end }} ago,
            and the new one may not start. The log names the line.
          runbook_url: '{{ with query (printf `topk(1, last_over_time(priorwatch_runbook_info[1d]))`) }}{{ . | first | label
            "url" }}{{ else }}docs/runbook.md{{ end }}#reload_failed'
      - alert: PriorwatchPushFailing
        expr: increase(priorwatch_alertmanager_push_failures_total[5m]) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: '{{ or $labels.model $labels.instance $labels.job "priorwatch" }}{{ with $labels.segment }}{{ if ne . "all"
            }} ({{ . }}){{ end }}{{ end }}: an Alertmanager does not take the pushed alerts'
          description: '{{ $value | printf "%.0f" }} pushes failed in the last 5 minutes. The log names the Alertmanager and
            the cause.'
          runbook_url: '{{ with query (printf `topk(1, last_over_time(priorwatch_runbook_info[1d]))`) }}{{ . | first | label
            "url" }}{{ else }}docs/runbook.md{{ end }}#push_failing'
