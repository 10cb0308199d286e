"""Find pairs of submissions that a person should look at. No student's code is run."""
