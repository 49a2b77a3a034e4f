"""The regret ledger, which gives any agent a theorem. docs/guarantee.md has the proof."""
