"""The stages: each module has a `run` that reads files and writes into the folder `out`."""
