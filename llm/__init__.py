"""Getting one reply from a model. Start from `client`, and from `types` for what goes in and comes out."""
