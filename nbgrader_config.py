"""nbgrader's configuration for this course. docs/reference.md explains the settings."""

c = get_config()  # noqa: F821

c.CourseDirectory.course_id = "chainrule"

# Send nbgrader's commands, and the formgrader's buttons, to chainrule's engine.
c.GenerateAssignment.exporter_class = "autograder.hooks.Build"
c.Autograde.exporter_class = "autograder.hooks.Grade"
c.GenerateFeedback.exporter_class = "autograder.hooks.Feedback"
c.ExchangeFactory.release_assignment = "autograder.handout.hook.ReleaseAssignment"
c.ExchangeFactory.release_feedback = "autograder.feedback.hook.ReleaseFeedback"

# The first cell of every release, which sets up on Colab.
c.IncludeHeaderFooter.header = "source/header.ipynb"

# Training runs and plots are not run in Validate, nor by nbgrader's own executor.
c.Execute.skip_cells_with_tag = "experiment"

# Seconds of CPU time for one cell.
c.Execute.timeout = 30

# Your course's name, and the notebooks and exercises that it does not use.
# c.Chainrule.title = "Deep Learning, Spring Term"
# c.Chainrule.leave_out = []

# Your time zone, and the late policy. By default lateness costs nothing.
# c.Chainrule.timezone = "Europe/Paris"
# c.Chainrule.late_percent_per_day = 10
# c.Chainrule.late_grace_minutes = 15
