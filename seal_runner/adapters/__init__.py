"""The ways to give the runner a model. Each turns a list of inputs into a list of predictions."""
