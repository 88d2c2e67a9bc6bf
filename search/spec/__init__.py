"""The spec: its keys, its YAML file, presets, and the plan that it becomes."""
