"""The class as a whole: `chainrule report` and `chainrule export`."""
