"""What every layer shares: tables, times, strict models, the home folder and HTTP."""
