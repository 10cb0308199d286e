"""The marking page: written answers by question, and the queue of all else that needs a person."""
