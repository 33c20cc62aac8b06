"""Forecast five-day volatility from a file of daily bars, with a release on the Hugging Face Hub.

    python examples/predict_from_hub.py --repo-id OWNER/NAME --csv spy.csv

volcast.load calls snapshot_download for the checksums, the contract and the one checkpoint that it needs,
and checks their hashes. Later runs work from the cache, also with HF_HUB_OFFLINE=1.
"""

import argparse

import volcast
from volcast.cli.console import print_forecast
from volcast.cli.process import run_script
from volcast.cli.reading import add_reading_options, reading_options


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--repo-id", required=True, metavar="OWNER/NAME")
    parser.add_argument("--revision", default="main", help="a branch, a tag or a commit")
    parser.add_argument("--csv", required=True, metavar="FILE", help="daily bars, or - for standard input")
    parser.add_argument("--seed", type=int, help="one seed's checkpoint, in place of the ensemble")
    parser.add_argument("--model", help="a model of the release, in place of its default")
    parser.add_argument("--ticker", help="names the asset, or picks it from a file of several")
    parser.add_argument("--as-of", metavar="DATE", help="forecast from this day, with no later bars")
    parser.add_argument("--vix", metavar="FILE", help="VIX closes, for a model that reads them")
    add_reading_options(parser)
    args = parser.parse_args()

    options = reading_options(vars(args))
    forecaster = volcast.load(f"hf://{args.repo_id}@{args.revision}", model=args.model, seed=args.seed)
    forecast = forecaster.predict(
        args.csv, ticker=args.ticker, as_of=args.as_of, vix=args.vix, options=options
    )
    print_forecast(forecast, args.as_of)


if __name__ == "__main__":
    run_script(main, forecasts=True)
