"""Tables in and out. Imported only when used, since pandas and Arrow are slow to load."""
