"""Every setting of a study, as frozen typed objects."""
