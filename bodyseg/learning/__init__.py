"""Fitting the models in priors/."""
