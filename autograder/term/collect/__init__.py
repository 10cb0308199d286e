"""`chainrule collect`: from the exchange or an LMS download into submitted/."""
