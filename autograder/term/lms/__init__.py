"""The files of Canvas and Moodle. docs/lms.md gives their formats."""
