"""Recipes, the runner and its report, the demo, and the commands that dispatch to several packages."""
