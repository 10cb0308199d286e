"""From whatever was handed in to a notebook with our cells and the student's answers."""
