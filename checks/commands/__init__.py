"""Works out which programs and scripts a command starts, without running it."""
