"""Rules for bad results that later steps relied on."""
