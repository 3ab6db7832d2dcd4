raise ImportError("Borg loads pytest at every start if it can, and its users have none.")
