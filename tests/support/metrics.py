from prometheus_client.parser import text_string_to_metric_families


class Metrics:
    """A parsed scrape. Names come without the prefix, and `label` stands for the label `class`."""

    def __init__(self, text):
        self.text = text.decode() if isinstance(text, bytes) else text
        self.samples = [s for family in text_string_to_metric_families(self.text) for s in family.samples]

    def all(self, name, **labels):
        wanted = {"class" if key == "label" else key: value for key, value in labels.items()}
        return [s for s in self.samples if s.name == f"priorwatch_{name}" and wanted.items() <= s.labels.items()]

    def __call__(self, name, segment="all", window="30d", **labels):
        """The one matching value, or None if it is absent."""
        found = [
            s.value
            for s in self.all(name, **labels)
            if s.labels.get("segment", segment) == segment and s.labels.get("window", window) == window
        ]
        assert len(found) <= 1, f"{name} {labels} matches {len(found)} series"
        return found[0] if found else None

    def cells(self, segment="all", window="30d", **labels):
        found = self.all("outcomes", segment=segment, window=window, **labels)
        return {(s.labels["actual"], s.labels["predicted"]): s.value for s in found if s.value}

    def rows(self, **labels):
        return sum(self.cells(**labels).values())

    def firing(self, segment="all", **labels):
        return {s.labels["alert"] for s in self.all("alert", segment=segment, **labels) if s.value}

    def verdict(self, segment="all", **labels):
        [chosen] = [s.labels["verdict"] for s in self.all("verdict", segment=segment, **labels) if s.value]
        return chosen

    def rejected(self, **labels):
        return {s.labels["reason"]: s.value for s in self.all("rows_rejected_total", **labels) if s.value}
