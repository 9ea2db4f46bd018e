"""The demo: its character, which is modelled in code, its motions, and the run itself."""
