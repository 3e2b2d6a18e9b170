"""The papers' equations for one session at a time, in NumPy, sharing no code with sessrec.

A session is `(end time, [item numbers])`, and lists of sessions are oldest first.
"""

import numpy as np
import torch

from sessrec.models.registry import MODELS


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x):
    exponentials = np.exp(x - np.max(x))
    return exponentials / exponentials.sum()


def cosine(a, b):
    return a @ b / (np.linalg.norm(a) * np.linalg.norm(b))


class Transcription:
    def __init__(self, model, encoder):
        self.w = {key: value.double().numpy() for key, value in model.state_dict().items()}
        self.config = model.config
        self.encode = getattr(self, encoder)
        self.items = self.inputs = self.w["embedding.weight"]
        if self.config.cosine_scale:  # The fast recipe's normalization.
            self.items = self.items / np.linalg.norm(self.items, axis=1, keepdims=True)
            self.inputs = self.items * 0.4 * np.sqrt(self.config.dim)

    def linear(self, name, x):
        return self.w[f"{name}.weight"] @ x + self.w.get(f"{name}.bias", 0)

    def scores(self, preference):
        if self.config.cosine_scale:
            return np.array([self.config.cosine_scale * cosine(preference, x) for x in self.items])
        return self.items @ preference

    def gru_states(self, session):
        w = {key.removeprefix("encoder.gru."): value for key, value in self.w.items()}
        h, states = np.zeros(self.config.dim), []
        for item in session:
            xr, xz, xn = np.split(w["weight_ih_l0"] @ self.inputs[item] + w["bias_ih_l0"], 3)
            hr, hz, hn = np.split(w["weight_hh_l0"] @ h + w["bias_hh_l0"], 3)
            reset, keep = sigmoid(xr + hr), sigmoid(xz + hz)
            h = (1 - keep) * np.tanh(xn + reset * hn) + keep * h
            states.append(h)
        return states

    def attend(self, query, values):
        total = 0
        for value in values:
            hidden = sigmoid(query + self.linear("encoder.attention.key", value))
            total = total + self.linear("encoder.attention.score", hidden) * value
        return total

    def gru_and_last_click(self, session):
        return self.gru_states(session)[-1], self.inputs[session[-1]]  # ICM-SR, Eq. 1 and 2

    def narm(self, session):
        states = self.gru_states(session)
        return states[-1], self.attend(self.linear("encoder.query", states[-1]), states)

    def stamp(self, session):
        clicks = self.inputs[session]
        query = self.linear("encoder.query", np.concatenate([clicks[-1], clicks.mean(0)]))
        latest = np.tanh(self.linear("encoder.latest", clicks[-1]))
        return latest, np.tanh(self.linear("encoder.interest", self.attend(query, clicks)))

    def current(self, session):
        return self.linear("readout", np.concatenate(self.encode(session)))

    def icm_sr(self, session, time, log):
        c = self.config
        z = self.current(session)  # Eq. 3
        intent = list(np.argsort(-softmax(self.scores(z)))[: c.intent_items])  # Eq. 4
        memory = [
            (number, items[:length], items[length])
            for number, (ended, items) in enumerate(log)
            for length in range(1, len(items))
            if ended < time
        ]
        memory = memory if c.memory == "all" else memory[-c.memory :]
        newest_first = range(len(memory) - 1, -1, -1)
        matches = [i for q in intent for i in newest_first if memory[i][2] == q]  # Eq. 5
        filler = [i for i in newest_first if i not in matches]  # Footnote 1
        m = {i: self.current(memory[i][1]) for i in (matches + filler)[: c.candidates]}
        sim = {i: cosine(z, m[i]) for i in m}  # Eq. 6
        nearest = sorted(m, key=lambda i: (sim[i], i), reverse=True)[: c.k]
        u, weights = z, []
        if nearest:
            weights = softmax(np.array([sim[i] for i in nearest]))  # Eq. 8
            neighbor = sum(w * m[i] for w, i in zip(weights, nearest, strict=True))  # Eq. 7
            w1, w2 = np.hsplit(self.w["head.weight"], 2)
            f = sigmoid(w1 @ z + w2 @ neighbor)  # Eq. 10
            u = f * z + (1 - f) * neighbor  # Eq. 9
        return {
            "scores": self.scores(u),  # Eq. 11
            "intent": intent,
            "sessions": [memory[i][0] for i in nearest],
            "similarity": [sim[i] for i in nearest],
            "weight": weights,
            "is_filler": [i not in matches for i in nearest],
        }

    def layer_norm(self, name, x):
        normal = (x - x.mean()) / np.sqrt(x.var() + 1e-5)
        return normal * self.w[f"{name}.weight"] + self.w[f"{name}.bias"]

    def multi_head(self, q, rows):
        """TSCIA, Eq. 2 and 3. Also returns the attention, averaged over heads."""
        matrices = [
            np.vsplit(self.w[f"head.attention.{name}.weight"], self.config.heads)
            for name in ("query", "key", "value")
        ]
        heads, attention = [], []
        for wq, wk, wv in zip(*matrices, strict=True):
            attention.append(softmax((wq @ q) @ (rows @ wk.T).T / np.sqrt(len(wq))))
            heads.append(attention[-1] @ (rows @ wv.T))
        return self.linear("head.attention.output", np.concatenate(heads)), np.mean(attention, 0)

    def tscia(self, session, time, log):
        nearest, similarity = nearest_sessions(session, time, log, self.config.k)
        guide, interest = self.encode(session)
        found = {"sessions": nearest, "similarity": similarity, "weight": []}
        if not nearest:
            return {"scores": self.scores(self.current(session)), **found}
        content = rows = np.array([self.encode(log[i][1])[1] for i in nearest])
        if self.config.time_encoding:
            logs = [np.log([time - log[i][0] + 1]) for i in nearest]
            rows = content + np.tanh([self.linear("head.time", x) for x in logs])  # Eq. 4
        attended, found["weight"] = self.multi_head(guide, rows)
        if self.config.time_encoding:
            found["content_weight"] = self.multi_head(guide, content)[1]
            found["time_weight"] = found["weight"] / found["content_weight"]
        x = self.layer_norm("head.attention.first_norm", guide + attended)
        wide = np.maximum(self.linear("head.attention.widen", x), 0)
        x = x + self.linear("head.attention.narrow", wide)
        neighbor = self.layer_norm("head.attention.second_norm", x)
        alpha = sigmoid(self.linear("head.gate", np.concatenate([guide, interest, neighbor])))
        c = self.current(session) + alpha * self.linear("head.merge", neighbor)  # Eq. 5 and 6
        return {"scores": self.scores(c), **found}


def nearest_sessions(session, time, log, k):
    """TSCIA, Eq. 1, by brute force."""
    own = set(session)
    squared = {
        number: len(own & set(items)) ** 2 / (len(own) * len(set(items)))
        for number, (ended, items) in enumerate(log)
        if ended < time and own & set(items)
    }
    nearest = sorted(squared, key=lambda number: (squared[number], number), reverse=True)[:k]
    return nearest, [np.sqrt(squared[number]) for number in nearest]


def random_model(name, recipe, settings, data):
    """Every weight is random, so that none that starts at 0 or 1 can hide a mistake."""
    kind = MODELS[name]
    model = kind(kind.CONFIG.create(recipe, {"dim": 8, **settings}), data.items.known, True)
    torch.manual_seed(1)
    for key, parameter in model.named_parameters():
        torch.nn.init.normal_(parameter, std=0.1 if key == "head.time.weight" else 0.4)
    return model.indexed(data.train)
