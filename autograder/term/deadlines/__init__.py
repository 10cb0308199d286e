"""Due dates, extensions and what lateness costs. Every time here is naive UTC, as in nbgrader's gradebook."""
