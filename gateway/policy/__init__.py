"""Who may do what. Pure functions of the settings, whose every verdict names its rule."""
