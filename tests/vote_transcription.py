"""docs/intent-vote.md for one session at a time, in NumPy, sharing no code with sessrec."""

from itertools import pairwise

import numpy as np

from tests.transcriptions import Transcription, softmax


class VoteTranscription(Transcription):
    def __init__(self, model):
        with np.errstate(invalid="ignore"):
            super().__init__(model, "gru_states")
        self.items, self.inputs = np.nan_to_num(self.items), np.nan_to_num(self.inputs)

    def encoder_scores(self, session):
        clicks = self.inputs[session[::-1]]
        logits = (
            self.w["encoder.by_distance"][: len(clicks)]
            + self.linear("encoder.by_item", clicks.T)[0]
        )
        mean = softmax(logits) @ clicks
        query = mean + 0.3 * self.linear(
            "readout", np.r_[mean, clicks[0], self.gru_states(session)[-1]]
        )
        return 12 * self.items @ query / np.linalg.norm(query)

    def intent_vote(self, session, time, log):
        log = [(ended, items) for ended, items in log if ended < time]
        scores = self.encoder_scores(session)
        intent = [i for i in np.argsort(-scores) if self.items[i].any()][: self.config.intent_items]
        holders = [
            [n for n, (_, items) in enumerate(log) if i in items] for i in range(len(scores))
        ]
        back = {item: session[::-1].index(item) for item in session}
        own = {
            i: np.log1p((1 + len(log)) / (1 + len(holders[i]))) / np.sqrt(1 + back[i]) for i in back
        }
        own = {i: weight / np.linalg.norm(list(own.values())) for i, weight in own.items()}
        chances = dict(zip(intent, softmax(scores[intent]), strict=True))
        meant = {i: 4 * chances[i] / np.sqrt(3 + len(holders[i])) for i in intent if i not in own}

        def overlap(weights, items):
            return sum(weights.get(i, 0) for i in set(items)) / np.sqrt(len(set(items)))

        similarity = {n: overlap(own | meant, items) for n, (_, items) in enumerate(log)}
        nearest = [n for n in similarity if similarity[n]]
        nearest = sorted(nearest, key=lambda n: (round(similarity[n], 6), n))[::-1][: self.config.k]
        half_life, floor = self.w["time_curve"]
        fresh = {
            n: floor + (1 - floor) * 0.5 ** ((log[-1][0] - log[n][0]) / half_life) for n in nearest
        }

        def votes_of(n, item):
            items, t = log[n][1], fresh[n]
            places = [at for at, other in enumerate(items) if other == item]
            if not places:
                return np.zeros(10)
            s, kin = overlap(own, items), overlap({**meant, item: 0}, items)
            anchor = min(range(len(items)), key=lambda at: back.get(items[at], np.inf))
            steps = list(pairwise(items))
            return np.array(
                [
                    s * t,
                    s,
                    s**3 * t,
                    t * (session[-1] in items),
                    s * t * sum(1 / (at - anchor) for at in places if at > anchor),
                    s * t * sum(1 / (anchor - at) for at in places if at < anchor),
                    t * steps.count((session[-1], item)),
                    t * steps.count((item, session[-1])),
                    kin * t,
                    kin,
                ]
            )

        support = {}
        for n in nearest:
            for item in log[n][1]:
                support[item] = support.get(item, 0) + similarity[n] * fresh[n]
        ordered = [*intent, *session[::-1], *sorted(support, key=lambda item: -support[item])]
        candidates = list(dict.fromkeys(ordered))[: len(intent) + self.config.extra_items]

        gaps = [
            session[:at][::-1].index(i) + 1 if i in session[:at] else 0
            for at, i in enumerate(session)
        ]
        total, turnout = (
            np.log(np.exp(scores[intent]).sum()),
            sum(similarity[n] * fresh[n] for n in nearest),
        )
        last_gap, gap_before = gaps[-1], [0, *gaps][-2]
        similarities = [similarity[n] for n in nearest]
        context = [
            np.log(len(session)),
            len(session) == 1,
            *np.log1p([gaps.count(1), sum(gap > 1 for gap in gaps)]),
            *(last_gap == 1, last_gap == 2, last_gap > 2, gap_before == 1, gap_before > 1),
            *np.log1p([turnout, sum(similarities), max(similarities, default=0), len(nearest)]),
            np.log1p(len(holders[session[-1]])),
            total,
            scores[intent[0]] - total,
        ]
        expected = sum(chance * self.items[i] for i, chance in chances.items())
        latest = [*session[::-1], *[session[-1]] * 3][:4]
        final, by_neighbor = scores.copy(), {}
        for item in candidates:
            vector, is_new = self.items[item], not self.items[item].any()
            cosines = self.items[latest] @ vector
            by_neighbor[item] = np.array([votes_of(n, item) for n in nearest]).reshape(-1, 10)
            votes = by_neighbor[item].sum(0)
            features = [
                scores[item] - total,
                vector @ expected / np.linalg.norm(expected),
                *cosines[:2],
                cosines.max(),
                is_new,
                *np.log1p(self.popularity(len(log) - 1 - np.array(holders[item]))),
                *np.log1p(repeats(session, gaps, item)),
                *np.log1p(8 * votes),
            ]
            final[item] += self.mixer(np.array(features), np.array(context))
            if is_new and (share := (votes[0] + session.count(item)) / (2 + turnout)):
                final[item] += max(0, scores[intent[0]] + np.log(share))
        weights = np.array([similarity[n] * fresh[n] for n in nearest])
        neighbors = {
            "sessions": nearest,
            "similarity": similarities,
            "weight": weights / weights.sum(),
        }
        return final, intent, neighbors, by_neighbor

    def popularity(self, ago):
        memories = self.w["horizons"]
        spans = np.array([ago.max(), ago.min()]) / memories[-1] if len(ago) else [0, 0]
        return [len(ago), *spans, *np.exp(-ago[:, None] / memories).sum(0)]

    def mixer(self, features, context):
        w = {key.removeprefix("mixer."): value for key, value in self.w.items()}
        x, c = (
            (features - w["centers"]) * w["scales"],
            (context - w["context_centers"]) * w["context_scales"],
        )
        first = np.maximum(self.linear("mixer.first", x) + self.linear("mixer.context", c), 0)
        return (
            w["last"] @ np.maximum(self.linear("mixer.second", first), 0)
            + w["direct"] @ x
            + w["bias"]
        )


def repeats(session, gaps, item):
    if item not in session:
        return np.zeros(9)
    back, first = session[::-1].index(item), session.index(item)
    steps = list(pairwise(session))
    return np.array(
        [
            session.count(item),
            1 / (1 + back),
            back == 0,
            back == 1,
            np.log(1 + len(session) - first),
            1 / (1 + first),
            steps.count((session[-1], item)),
            steps.count((item, session[-1])),
            gaps.count(back + 1),
        ]
    )
