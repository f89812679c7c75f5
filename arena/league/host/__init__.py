"""The commands that append to a league, with the host's key and secrets."""
