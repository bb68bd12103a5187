"""One training loop, the network that it trains, and an objective per method."""
