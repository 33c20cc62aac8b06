"""What people look at: the model card, the HTML pages and the dashboard. It computes no metric."""
