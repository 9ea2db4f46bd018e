"""Makes the networks that ship with Osteo. docs/training.md describes the method.

`corpus` reads the artists' characters, each feature's package has a `train`, and `__main__` runs
them with the settings of a `run` and writes their `parameters`.
"""
