"""The HTML report on analyzed reviews, and the plots of experiments."""
