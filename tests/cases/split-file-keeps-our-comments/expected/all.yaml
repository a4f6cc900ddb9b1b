# Apply after the migration.

