"""What the rules ask for: settings, facts of datasets, and records of finished steps."""
