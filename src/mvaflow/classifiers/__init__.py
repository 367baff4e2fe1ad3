"""One module per method, each with `fit(data, options, seed, threads) -> Fitted`."""
