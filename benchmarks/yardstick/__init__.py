"""`discover` on seeded collections of every awkward kind, drawn from cached features."""
