"""Collecting, rosters, deadlines, Canvas and Moodle."""
