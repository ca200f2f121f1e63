"""The fly's olfactory circuit: arrays in, arrays out."""
