"""MLflow: tracking runs, registering models and fetching them."""
