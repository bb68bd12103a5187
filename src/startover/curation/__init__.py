"""A run's folder as its user works on it: its result, corrections and exports."""
