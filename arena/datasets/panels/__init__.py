"""Data for portfolio work: whether it is fit for that, and the folder that is made from it."""
