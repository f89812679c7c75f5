"""The entrant's side of a league: signing, and talking to its host."""
