"""Deep trees, which are boosted after the networks have grown. All is in the core's units."""
