"""The Destinations page. The overview's summary shares `header` and `menu` with it."""
