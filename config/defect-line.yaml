# A production line on which every unit is inspected, so each prediction gets its label within hours.
# docs/defect-line.md goes through this on simulated data.
listen: 127.0.0.1:10763
state_dir: state
interval: 1m

alertmanager:
  urls: [http://127.0.0.1:9093]
  external_labels: {site: plant-1}

models:
  - name: solder
    classes: [good, defect]
    positive: defect
    source:
      kind: files
      path: outcomes/*.csv
      timezone: Europe/Berlin        # for times that have no offset
    columns: {id: serial, actual: inspection}
    segments: [line, shift]
    evaluation:                      # before launch: 94% on 300 good and 300 defective units
      counts:                        # true class: predicted class: rows
        defect: {defect: 276, good: 24}
        good: {defect: 12, good: 288}
    reference: {learn: 14d}
    alerts:
      extra_labels: {team: quality}
