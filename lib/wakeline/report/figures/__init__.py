"""The charts. Each module's `plan` names those that a run's tables allow, and how to draw them."""
