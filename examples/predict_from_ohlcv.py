"""Forecast five-day volatility from a file of daily bars, with the release beside this script.

python examples/predict_from_ohlcv.py --csv spy.csv --seed 42
"""

import argparse
from pathlib import Path

import volcast
from volcast.cli.console import print_forecast
from volcast.cli.process import run_script
from volcast.cli.reading import add_reading_options, reading_options

# Not resolve(): in a Hub snapshot this script is a link that leads out of the release.
RELEASE = Path(__file__).absolute().parent.parent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--csv", required=True, metavar="FILE", help="daily bars, or - for standard input")
    parser.add_argument("--seed", type=int, help="one seed's checkpoint, in place of the ensemble")
    parser.add_argument("--model", help="a model of the release, in place of its default")
    parser.add_argument("--ticker", help="names the asset, or picks it from a file of several")
    parser.add_argument("--as-of", metavar="DATE", help="forecast from this day, with no later bars")
    parser.add_argument("--vix", metavar="FILE", help="VIX closes, for a model that reads them")
    add_reading_options(parser)
    args = parser.parse_args()

    options = reading_options(vars(args))
    forecaster = volcast.load(RELEASE, model=args.model, seed=args.seed)
    forecast = forecaster.predict(
        args.csv, ticker=args.ticker, as_of=args.as_of, vix=args.vix, options=options
    )
    print_forecast(forecast, args.as_of)


if __name__ == "__main__":
    run_script(main, forecasts=True)
