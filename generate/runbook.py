"""docs/runbook.md as the page that the daemon serves, so that an alert's link works with nothing else set up."""

import re

from markdown_it import MarkdownIt

_HEAD = """<!doctype html>
<!-- Written by `make generate` from docs/runbook.md. -->
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>priorwatch runbook</title>
<style>
:root { color-scheme: light dark }
body { font: 1rem/1.5 system-ui, sans-serif; max-width: 46rem; margin: 2rem auto 80vh; padding: 0 1rem }
h2 { margin-top: 2.5rem }
th, td { padding: .2rem 1rem .2rem 0; text-align: left; vertical-align: top }
</style>
"""


def page(markdown: str) -> str:
    body = MarkdownIt("js-default").render(markdown)
    return _HEAD + re.sub(r"<h2>(\w+)</h2>", r'<h2 id="\1">\1</h2>', body)
