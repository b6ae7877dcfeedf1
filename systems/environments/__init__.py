"""Where an agent acts: the tools of one episode, and what they change."""
