"""The page "Storage": what fills a destination, and which backups stay. Start at `page`."""
