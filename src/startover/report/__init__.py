"""The report: one HTML file with no script and no link to anything outside it."""
