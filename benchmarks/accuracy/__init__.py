"""The classifier's accuracy, beside embedding centroids and SetFit. See docs/accuracy.md."""
