"""What a run found: its tables, its assessment, its model, and the folder that holds them."""
