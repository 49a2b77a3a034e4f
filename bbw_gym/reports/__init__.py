"""Figures, tables and the HTML report. They read tables, and know nothing of worlds or agents."""
