"""The tab "Schedule": timing, retention and checks. Start at `page`."""
