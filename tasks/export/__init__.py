"""Making the distillation set. Start from `answers`."""
