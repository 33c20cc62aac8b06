"""Score forecasters and baselines over bars: for users' files (`run`) and for the holdout (`holdout`) alike.

Import from the modules: `stored` reads a release's evidence without loading arch or statsmodels.
"""
