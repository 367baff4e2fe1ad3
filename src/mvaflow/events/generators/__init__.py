"""Generated events. `mvaflow.config.generators.GENERATORS` is the registry.

A generator's module has `generate(n_events, rng, signal, parameters)`, which returns columns by name, and,
where the density is known, `log_density(columns, signal, parameters)`. A column named `weight` is the
events' weight.
"""
