"""What a denial, or the site's answer, says about the client and about the site."""
