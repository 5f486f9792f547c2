"""Opening a saved model of any kind and any released version."""
