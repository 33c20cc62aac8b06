"""The script that Streamlit runs. Its one argument, if any, is the release."""

import sys

from volcast.report.dashboard.views import show_dashboard

if __name__ == "__main__":
    show_dashboard(sys.argv[1] if len(sys.argv) > 1 else None)
