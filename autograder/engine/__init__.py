"""Repair, sandbox and scoring: a submission's bytes in, results out."""
