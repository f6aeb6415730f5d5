"""What the model really does, found from its values and never from autodiff."""
