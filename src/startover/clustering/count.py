estimate_count = None
