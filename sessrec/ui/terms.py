"""One line of help for each term that the pages use."""

RUN = "A trained model with its data. Make more on the Train page."
RIVAL = "Another run on the same data, for the Two runs tab and for finding disagreements."
RECIPE = "fast trains any way that works. paper keeps the printed settings, and is far slower."
LENGTH = "Finds sessions that reach this many clicks, and opens them at that step."
OUTCOME = "A hit has the true next item in the top 20. The session opens at the first such step."
SETTINGS = {
    "k": ("Neighbors (k)", "How many neighbors the model may use. 0 takes them away."),
    "intent_items": ("Intent items (K)", "How many of its best guesses the model takes as intent."),
    "memory": ("Memory size", "How many of the latest past prefixes can be neighbors."),
    "time_encoding": ("Time encoding", "Whether the model is told how old each neighbor is."),
}
AS_OF = "Ask at another time. Only sessions that had ended by then can be neighbors."
EQUAL_AGES = "Keeps the neighbors, and tells the model that each is as old as the median one."
WHAT_IF = "Each edit runs the model again. The sidebar changes k, K and time."
LISTS = (
    ("recommendations", "Recommendations", "The best scores of all items."),
    ("intent", "Intent", "Best guesses from the clicks alone."),
)
NEIGHBORS = "Past sessions like this one, heaviest first. No. 1 is the most similar."
SIMILARITY = "How closely the neighbor matches this session. Higher is closer, and 1 is very close."
AGE = "How long before this click the neighbor's session ended."
WEIGHT = "The neighbor's share among all neighbors. The weights sum to 100%."
CONTENT_WEIGHT = "The weight that the neighbor would have if ages were left out."
TIME_WEIGHT = "Weight over content weight: above 1, its age counted for it; below 1, against it."
FOUND_BY = "An intent match led to an intent item. Recent filler only pads the candidates."
NEXT_ITEM = "What the neighbor clicked next. It finds the neighbor, and gets no vote."
ITEMS = "The neighbor's clicks in order. ● marks an item that this session has too."
FUNNEL = "Prefixes that led to an intent item go first, recent ones fill up, the closest stay."
GATE = "The gate mixes the session's vector with its neighbors': 0 is shut, and 1 is wide open."
TIME_CURVE = "The factor that an age puts on a neighbor's weight, for this query. It need not fall."
HEADS = "A neighbor's weight is its content weight times its time weight, averaged over any heads."
RANKS = "Above the dotted line is a hit, and a gap has no rank. Click a mark to go to its step."
SHIFT = (
    "Each item's place in the intent after each click: 1 is the best guess, and blank is not in it."
)
PARTS = (
    "The bars add up to the score exactly. They are accounting, not cause: to see what happens "
    "without a neighbor, open it in the Neighbors tab."
)
METRIC = (
    "Recall: how often the true next item is in the top N. "
    "MRR and NDCG also reward a higher place in it."
)
RECORDED = "Your own runs, or results on the benchmarks that come with sessrec."
RECORDED_NOTE = (
    "Recorded with `sessrec reproduce`, not computed here. "
    "The benchmarks' session times are mostly reconstructed."
)
METHODS = {
    "rescored": "One trained model, scored again with each value.",
    "retrained": "A model trained from scratch for each value.",
}
COVERAGE = "The share of the catalog that reaches any top-20 list."
SIGNIFICANT = "The corrected t-test gives p below 0.05, and the paired interval leaves out 0."
SLICES = {
    "length": ("Clicks so far", "Every prefix of every test session, by its number of clicks."),
    "repeat": ("Next item", "A repeat is an item that the session has clicked before."),
    "popularity": (
        "Popularity of the next item",
        "Head, middle and tail each have a third of the training clicks.",
    ),
}
