"""Where outcomes and labels come from, and what their columns are called."""

from typing import Literal

from monitor.config.fields import Duration, Encoding, Name, RelativePath, Section, Timezone


class FilesSource(Section):
    kind: Literal["files"] = "files"
    path: RelativePath
    encoding: Encoding = "utf-8"
    sheet: Name | None = None
    timezone: Timezone = "UTC"
    timestamp_format: str | None = None
    timeout: Duration = 300.0


SourceConfig = FilesSource


class Columns(Section):
    id: Name = "id"
    timestamp: Name = "timestamp"
    predicted: Name = "predicted"
    actual: Name = "actual"
    score: Name = "score"
    labelled_at: Name = "labelled_at"
    count: Name | None = None
    weight: Name | None = None
