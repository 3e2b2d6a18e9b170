"""One line of help for each term that the pages use."""

RUN = "A trained model with its data. Make more with `sessrec train`."
K = "How many neighbors the trained model may use. 0 takes them away."
RANK = "Its place among all items of the catalog. Up to 20 counts as a hit."
GATE = "How far the model's gate lets neighbors in: 0 is shut, 1 is wide open."
SCORE = "What the model ranks by. Compare scores only within one list."
RECOMMENDATIONS = "The 20 best-scored items of the whole catalog. Items already seen stay in."
INTENT = "The best guesses from this session alone. They help to find the neighbors."
SIMILARITY = "How closely the neighbor matches this session. Higher is closer, and 1 is very close."
AGE = "How long before this click the neighbor's session ended."
WEIGHT = "The neighbor's share among all neighbors. The weights sum to 100%."
CONTENT_WEIGHT = "The weight that the neighbor would have if ages were left out."
TIME_WEIGHT = "Weight over content weight: above 1, its age counted for it; below 1, against it."
FOUND_BY = "An intent match led to an intent item. Recent filler only pads the candidates."
NEXT_ITEM = "What the neighbor clicked next. It finds the neighbor, and gets no vote."
ITEMS = "The neighbor's clicks in order. ● marks an item that this session has too."
PARTS = (
    "The bars add up to the score exactly. They are accounting, not cause: without one "
    "neighbor, the others' weights would change too. In IntentVote, 'encoder' is what the clicks "
    "alone suggest, 'repeat' is for an item clicked already, and 'bias' is the mixer's baseline."
)
METRIC = (
    "Recall: how often the true next item is in the top N. "
    "MRR and NDCG also reward a higher place in it."
)
