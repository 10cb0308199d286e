"""The only reader and writer of grades and records."""
