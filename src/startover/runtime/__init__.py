"""The machine and the terminal: devices, locks and progress."""
