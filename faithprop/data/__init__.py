"""Reading the user's tables, and lining up a model, its rows and their scores."""
