"""A deep Boltzmann machine on the wiring of the mushroom body, as a model of shoppers or of visitors."""
