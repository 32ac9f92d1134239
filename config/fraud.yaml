# Card payments. Only fraud is ever reported, as a chargeback, and that takes up to 60 days.
# docs/fraud.md goes through this on simulated data.
listen: 127.0.0.1:10763

models:
  - name: card-fraud
    classes: [0, 1]
    positive: 1
    source: {kind: files, path: "decisions/**/*.parquet"}
    where: {model: card-fraud}       # the files also hold other models' decisions
    columns: {id: payment_id, timestamp: decided_at, predicted: flagged, actual: is_fraud}
    labels:
      mode: positives_only           # a payment with no chargeback after 60 days was legitimate
      maturity: 60d
      source: {kind: files, path: chargebacks/*.csv}
    retention: 120d                  # longer than maturity, so that a late chargeback finds its payment
    bucket: 1d
    windows: [7d, 30d]
    segments: [country]
    segment_windows: [30d]
    reference: {learn: 28d}
    evaluation:
      recall: {1: 0.85, 0: 0.98}
      prevalence: {1: 0.2}
      rows: 10000
