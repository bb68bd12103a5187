"""The published benchmarks, each read from its official download as it unpacks."""
