"""What every layer shares: errors, files, the schema, actions, policies, settings, seeds and statistics."""
