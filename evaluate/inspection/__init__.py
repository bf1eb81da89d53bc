"""From a photo to a verdict, around any runtime. Nothing here needs torch."""
