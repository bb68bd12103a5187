"""The check of a GPU: its results against the CPU's, and its speed."""
