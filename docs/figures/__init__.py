"""The notebooks' figures: one module an assignment, drawn in the style of style.py."""
