"""Making a model: samples, augmentation, mining and stages."""
