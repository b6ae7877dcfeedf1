"""What gives a response. `base` defines the `System` protocol, and `registry` lists its kinds."""
