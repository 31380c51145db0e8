"""Issues: failed and suspect runs that have the same problem, gathered under a lasting number.

`sources` say what each run shows, `keys` tell which of those symptoms are alike, and `grouping`
opens an issue for a key that recurs. `states` decides when a resolved issue is verified or has
regressed. `editing` holds what people do, and `listing` what they read.
"""
