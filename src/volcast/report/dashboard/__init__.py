"""The Streamlit dashboard. It shows the same pages as the HTML files do."""
