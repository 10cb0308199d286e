"""From a repaired notebook to scores. Nothing here imports nbgrader or touches the gradebook."""
