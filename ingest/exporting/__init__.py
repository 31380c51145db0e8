"""What an export must hold for an import to rebuild its runs: spans, and all that was entered."""
