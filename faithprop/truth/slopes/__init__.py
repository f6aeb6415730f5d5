"""The slopes of a model: measured with error bars, and proved where that matters."""
