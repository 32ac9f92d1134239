"""The same job in each rival: the confusion counts, accuracy, recall, precision and ROC AUC of one file.

    python rivals.py nannyml|evidently|pandas|floor FILE [--again] [--labels FILE]

It runs under each rival's own Python, and prints the counts as [[tn, fp], [fn, tp]]. Only the columns that a
rival uses are read. None looks at ids, except to join `--labels`, or at segments, except that the floor groups by them.
"""

import json
import os
import sys
import time

COLUMNS = ["actual", "predicted", "score"]
NO_TELEMETRY = {"DO_NOT_TRACK": "1", "NML_DISABLE_USAGE_LOGGING": "1", "EVIDENTLY_DISABLE_TELEMETRY": "1"}
# Here too, so that it holds however this file is started.
os.environ |= NO_TELEMETRY


def read(file, columns):
    import pandas as pd

    if "--labels" in sys.argv:
        rows = pd.read_parquet(file, columns=["id", *(name for name in columns if name != "actual")])
        return rows.merge(pd.read_parquet(sys.argv[-1], columns=["id", "actual"]), on="id")
    if file.endswith(".parquet"):
        return pd.read_parquet(file, columns=columns)
    return pd.read_csv(file, usecols=columns, engine="pyarrow")


def nannyml(file):
    import nannyml as nml

    rows = read(file, ["timestamp", *COLUMNS])
    rows["timestamp"] = rows["timestamp"].dt.tz_localize(None)
    early = rows["timestamp"] < "2026-01-15"
    calculator = nml.PerformanceCalculator(
        metrics=["confusion_matrix", "accuracy", "recall", "precision", "roc_auc"],
        y_true="actual",
        y_pred="predicted",
        y_pred_proba="score",
        timestamp_column_name="timestamp",
        problem_type="classification_binary",
        chunk_period="D",
    )
    table = calculator.fit(rows[early]).calculate(rows[~early]).to_df()
    if "--again" in sys.argv:
        # Late labels may belong to any day, so staying current means calculating all the days again.
        started = time.process_time()
        calculator.calculate(rows)
        print(time.process_time() - started)
    cells = [["true_negative", "false_positive"], ["false_negative", "true_positive"]]
    return [[table[cell, "value"].sum() for cell in row] for row in cells]


def evidently(file):
    from evidently import BinaryClassification, DataDefinition, Dataset, Report
    from evidently.metrics import FPR, Accuracy, Precision, Recall, RocAuc

    rows = read(file, COLUMNS)
    task = BinaryClassification(target="actual", prediction_labels="predicted", prediction_probas="score")
    data = Dataset.from_pandas(rows, data_definition=DataDefinition(classification=[task]))
    found = Report([Accuracy(), Recall(), Precision(), FPR(), RocAuc()]).run(data).dict()["metrics"]
    _, recall, _, false_rate, _ = (metric["value"] for metric in found)
    # It gives rates, from which the counts follow.
    positives = rows["actual"].sum()
    negatives = len(rows) - positives
    return [[negatives * (1 - false_rate), negatives * false_rate], [positives * (1 - recall), positives * recall]]


def pandas(file):
    from sklearn import metrics

    rows = read(file, COLUMNS)
    for figure in (metrics.accuracy_score, metrics.recall_score, metrics.precision_score):
        figure(rows["actual"], rows["predicted"])
    metrics.roc_auc_score(rows["actual"], rows["score"])
    return metrics.confusion_matrix(rows["actual"], rows["predicted"])


def floor(file):
    import duckdb

    query = f"SELECT actual, predicted, count(*), epoch_us(timestamp) // 3600000000, line FROM '{file}' GROUP BY ALL"
    cells = [[0, 0], [0, 0]]
    for actual, predicted, rows, *_ in duckdb.sql(query).fetchall():
        cells[actual][predicted] += rows
    return cells


if __name__ == "__main__":
    job = {job.__name__: job for job in (nannyml, evidently, pandas, floor)}[sys.argv[1]]
    print(json.dumps([[round(cell) for cell in row] for row in job(sys.argv[2])]))
