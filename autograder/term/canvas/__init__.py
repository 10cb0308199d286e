"""Canvas, by its API. docs/canvas.md describes it."""
