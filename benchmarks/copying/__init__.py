"""Simulated classes with copies in them. Nothing here imports the detector."""
