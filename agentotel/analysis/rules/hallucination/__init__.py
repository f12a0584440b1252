"""Rules for tools and arguments that a model made up."""
