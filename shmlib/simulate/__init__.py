"""Seeded simulators of the vibration records and images that the papers did not publish."""
