"""An Ising machine that computes parity, and learns it by a local rule."""
