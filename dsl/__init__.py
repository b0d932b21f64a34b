"""The strategy language: a YAML file in, a checked Strategy out."""
