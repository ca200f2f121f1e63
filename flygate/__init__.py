"""Keep scanners off a website and let readers in."""
