"""Plain types and enums, and the course's folders and settings."""
