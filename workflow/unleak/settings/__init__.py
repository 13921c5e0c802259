"""Every setting of a study and of config.yaml, as frozen typed objects. No torch."""
