"""The cache of replies, so that no call is paid for twice."""
