"""Values of cooperative games: exact for trees, and with error bars for any other model."""
