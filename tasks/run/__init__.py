"""What every run needs: starting and resuming, hashes, shards, and the plan that `saiten check` prints."""
