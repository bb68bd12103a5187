"""Which steps a result needs, and the folder that each of them writes."""
