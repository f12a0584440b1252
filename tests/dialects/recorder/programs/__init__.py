"""Each program runs the support agent on one framework, in an emitter's own environment."""
