# The least that priorwatch needs. Paths are relative to this file.
# The CSV files have the columns id, timestamp, predicted and actual.
models:
  - name: solder
    classes: [good, defect]
    positive: defect
    source: {kind: files, path: outcomes/*.csv}
