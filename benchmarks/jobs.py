"""What is timed, and the targets. A job is named FEATURE/WAY/INPUT."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Job:
    """Arguments to Python, in which {NAME} is a file of benchmarks.inputs.

    Attributes:
        prints_seconds: The job times part of itself, and prints the figure last.
        backend: Keras' backend.
    """

    arguments: str
    prints_seconds: bool = False
    backend: str = "jax"


@dataclass(frozen=True)
class Target:
    """Bounds on the time of `beside` divided by that of `job`, and on the memory of `job`."""

    job: str
    beside: str
    times_faster: float | None = None
    times_slower: float | None = None
    megabytes: float | None = None


def cli(arguments: str) -> Job:
    return Job(f"-m volcast {arguments}")


def api(arguments: str) -> Job:
    return Job(f"-m benchmarks.api {arguments}", prints_seconds=True)


def stock(arguments: str, prints_seconds: bool = True) -> Job:
    return Job(f"-m benchmarks.{arguments}", prints_seconds, "tensorflow")


def dashboard(arguments: str) -> Job:
    return Job(f"-m benchmarks.dashboard {arguments}", prints_seconds=True)


SIZES = {"1y": "{year.csv}", "33y": "{spy.csv}"}
# The default model, and the published one: as arguments of the examples, and of benchmarks.api and .stock.
MODELS = {"33y": ("", ""), "33y-gru20": ("--model gru20 --seed 42", "gru20 42")}
VENDOR_FORMS = ("spy.csv", "german.csv", "dollars.csv", "utf16.zip", "spy.xlsx", "spy.parquet")
LISTS = ("panel", "panel-x10", "long-500k.csv", "long-5m.csv", "long-5m.parquet", "forms")

JOBS = {
    "help/cli": cli("--help"),
    "verify/cli": cli("verify"),
    "verify/example": Job("examples/verify_artifacts.py"),
    "verify/api": api("verify"),
    **{f"predict/cli/{size}": cli(f"predict {file}") for size, file in SIZES.items()},
    "predict/cli/330y": cli("predict {centuries.csv}"),
    "predict/example/1y": Job("examples/predict_from_ohlcv.py --csv {year.csv}"),
    **{
        f"predict/example/{name}": Job(f"examples/predict_from_ohlcv.py --csv {{spy.csv}} {flags}")
        for name, (flags, _) in MODELS.items()
    },
    "predict/hub-example/33y": Job("examples/predict_from_hub.py --repo-id {bench/volcast} --csv {spy.csv}"),
    **{
        f"predict/keras-process/{name}": stock(f"stock once {{spy.csv}} {model}", prints_seconds=False)
        for name, (_, model) in MODELS.items()
    },
    **{f"{call}/api/1y": api(f"{call} {{year.csv}}") for call in ("predict", "history")},
    **{
        f"{call}/{way}/{name}": job
        for call in ("predict", "history")
        for name, (_, model) in MODELS.items()
        for way, job in (
            ("api", api(f"{call} {{spy.csv}} {model}")),
            ("keras", stock(f"stock {call} {{spy.csv}} {model}")),
        )
    },
    **{
        f"history/keras-batched/{name}": stock(f"stock history-batched {{spy.csv}} {model}")
        for name, (_, model) in MODELS.items()
    },
    "history/api/330y": api("history {centuries.csv}"),
    **{f"read/api/{file}": api(f"read {{{file}}}") for file in VENDOR_FORMS},
    **{f"watchlist/cli/{name}": cli(f"predict {{{name}}} --format csv") for name in LISTS},
    "watchlist/api/panel": api("watchlist {panel}"),
    "watchlist/arch/panel": stock("stock gjr {panel}", prints_seconds=False),
    **{
        f"{command}/cli/{size}": cli(f"{command} {file}")
        for command in ("backtest", "report")
        for size, file in (SIZES | {"five": "{five}", "five-x10": "{five-x10}"}).items()
    },
    "backtest/cli/33y-in-sample": cli("backtest {spy.csv} --in-sample"),
    "breaks/cli/33y": cli("breaks {spy.csv}"),
    # A scan takes 500 to 50,000 bars, so these test one date.
    "breaks/cli/1y-at": cli("breaks {2020.csv} --at 2020-07-01"),
    "breaks/cli/330y-at": cli("breaks {centuries.csv} --at 2000-01-03"),
    **{f"{call}/api/33y": api(f"{call} {{spy.csv}}") for call in ("backtest", "report", "breaks")},
    "report/dashboard/start": dashboard(""),
    **{f"report/dashboard/{size}": dashboard(file) for size, file in SIZES.items()},
    "walkforward/cli/default": cli("walkforward"),
    "grid/volcast/sample": Job("-m benchmarks.grid sample {spy.csv}"),
    "grid/keras/sample": stock("grid stock-sample {spy.csv}", prints_seconds=False),
    "grid/volcast/whole": Job("-m benchmarks.grid whole {spy.csv}"),
    "grid/keras/whole-estimated": stock("grid stock-whole {spy.csv}"),
}

TARGETS = (
    *(
        Target(f"predict/example/{name}", f"predict/keras-process/{name}", 10, megabytes=160)
        for name in MODELS
    ),
    Target("predict/cli/33y", "predict/keras-process/33y", 10, megabytes=160),
    *(Target(f"predict/api/{name}", f"predict/keras/{name}", 10) for name in MODELS),
    Target("watchlist/cli/panel", "watchlist/arch/panel", 8),
    *(Target(f"history/api/{name}", f"history/keras/{name}", 3) for name in MODELS),
    *(Target(f"history/api/{name}", f"history/keras-batched/{name}") for name in MODELS),
    Target("grid/volcast/whole", "grid/keras/whole-estimated", 10),
    Target("grid/volcast/sample", "grid/keras/sample"),
    Target("verify/cli", "predict/cli/33y", 1),
    Target("help/cli", "predict/cli/33y", 1),
    Target("watchlist/cli/panel-x10", "watchlist/cli/panel", times_slower=12),
    Target("watchlist/cli/long-5m.csv", "watchlist/cli/long-500k.csv", times_slower=12),
    Target("history/api/330y", "history/api/33y", times_slower=12),
    Target("backtest/cli/five-x10", "backtest/cli/five", times_slower=12),
    Target("report/cli/five-x10", "report/cli/five", times_slower=12),
)
