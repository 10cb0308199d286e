"""Grade a class, and write the results to the gradebook and `autograded/`."""
