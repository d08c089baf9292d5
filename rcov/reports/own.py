"""The report of a training on the user's photos: how each class did on held-out ones."""

import pandas as pd

from rcov.reports.records import Results
from rcov.reports.text import Files, Table, csv_file


def own_report(results: Results) -> tuple[list[str | Table], Files]:
    rows: Table = [
        {"method": record.name, "class": name}
        | {
            key.split("/")[1]: v
            for key, v in record.metrics.items()
            if key.startswith(f"class{k}/")
        }
        | {"train_seconds": record.metrics["train_seconds"]}
        for record in results.records
        for k, name in enumerate(record.params["classes"])
    ]
    table = [
        {k: round(v, 2) if isinstance(v, float) else v for k, v in row.items()} for row in rows
    ]
    return [table], {"summary.csv": csv_file(pd.DataFrame(rows))}
