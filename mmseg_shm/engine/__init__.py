"""The runner, its loops and hooks, optimisation, and the bridges to the toolbox."""
