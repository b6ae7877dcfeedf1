"""What gives a score. `base` defines the `Scorer` protocol, and `registry` lists its kinds."""
