"""Parts that pages and dialogs share. None calls the service. Start at `layout` and `labels`."""
