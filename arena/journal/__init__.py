"""A research journal: every backtest of one project, on signed ledgers, and what they add up to."""
