"""Networks, autoencoders and data sets."""
