"""The scikit-learn shells round the inference methods, and the table of their names."""
