"""Research episodes: an agent gets one order-book task, a few tools and a budget of active time.

    folder = folder_of("ada")
    start_alone(folder, "steady", BookRules())     # or start_in_league
    with Episode.opened(folder) as episode:        # the clock runs inside this block
        episode.call("backtest", {"path": "strategy.py"})
    report(folder)

`arena.research.env` and `arena research serve` are two ways to reach the same `Episode`. It keeps
only a task's public part. `judging` alone plays the held-out day.
"""
