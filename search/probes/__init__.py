"""The probing set: the unlabelled inputs that candidates are compared on."""
