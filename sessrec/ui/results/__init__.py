"""The Ablations and Compare pages, and the papers' figures: metrics of several runs."""
