"""The configuration file: strict, frozen models, and loading with located errors."""
