"""The colours of every figure. They stay apart for the common kinds of colour blindness."""

INK = "#1c2430"
MUTED = "#5d6878"
GRID = "#e8ebf0"
MODEL = "#1f5fbf"
BAND = "#1f5fbf2b"
OUTCOME = "#4a5361"
BREACH = "#c8322b"
TURBULENT = "#e69f0022"
RIVALS = ("#d55e00", "#009e73", "#a5569c", "#c9a100", "#56b4e9", "#8a6a4f", "#98a2b0")
