"""What a command, the page or a launcher can have done, where that takes several features or the watcher."""
