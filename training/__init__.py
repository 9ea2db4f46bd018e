"""Makes the models that ship with Osteo. docs/training.md describes the method."""
