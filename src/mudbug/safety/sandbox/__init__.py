"""Running commands where they reach the workspace and nothing else."""
