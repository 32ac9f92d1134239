"""HTML with plots: the status page, and the files that `report` and `replay` write. No script, no outside asset."""

from monitor.outputs.pages.render import POLICY, SIGNATURE
from monitor.outputs.pages.views import model_page, overview_page, replay_page, replay_section, report_page

__all__ = ["POLICY", "SIGNATURE", "model_page", "overview_page", "replay_page", "replay_section", "report_page"]
