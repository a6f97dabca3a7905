"""From a two-wheeled robot's log to the figures of its model."""
