"""The model card. Its every figure, and every word for a win or a loss, comes from the release's JSON."""
