"""Small PyTorch networks of many kinds. `slip` builds one with a mistake that people make."""

import torch
from torch import nn
from torch.nn import functional

WIDTH, HEADS, WORDS = 8, 2, 20


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.query, self.key, self.value = (nn.Linear(WIDTH, WIDTH) for _ in range(3))

    def split(self, x):
        return x.reshape(x.shape[0], x.shape[1], HEADS, WIDTH // HEADS).transpose(1, 2)

    def forward(self, x, memory, hidden=None, past=None, low=-1e4):
        keys, values = self.split(self.key(memory)), self.split(self.value(memory))
        if past is not None:
            keys, values = torch.cat([past[0], keys], 2), torch.cat([past[1], values], 2)
        scores = self.split(self.query(x)) @ keys.transpose(2, 3)
        if hidden is not None:
            scores = scores.masked_fill(hidden, low)
        mixed = (scores.softmax(-1) @ values).transpose(1, 2)
        return x + mixed.reshape(x.shape[0], x.shape[1], WIDTH), keys, values


class Network(nn.Module):
    def __init__(self, slip=None):
        super().__init__()
        self.slip = slip
        self.words, self.places = nn.Embedding(WORDS, WIDTH), nn.Embedding(64, WIDTH)
        self.dense, self.attention = nn.Linear(WIDTH, WIDTH), Attention()


class TimeMajor(Network):
    def __init__(self, slip=None):
        super().__init__(slip)
        self.lstm = nn.LSTM(WIDTH, 4, batch_first=slip == "layout")

    def forward(self, x):
        return self.lstm(x)[0]


class Clip(Network):
    def forward(self, images, texts):
        pictures = functional.normalize(self.dense(images), dim=-1)
        return (pictures @ functional.normalize(self.words(texts).mean(1), dim=-1).T).softmax(-1)


class Distances(Network):
    def forward(self, x):
        x = self.dense(x)
        return (x[:, None] - x[None]).square().sum(-1)


class Loss(Network):
    def forward(self, x, target):
        return functional.mse_loss(self.dense(x), target)


class Classifier(Network):
    def forward(self, x, style):
        x = self.dense(x) + style * (0.0 if self.slip == "unused" else 0.5)
        x = functional.dropout(x, 0.3, training=self.slip == "dropout")
        if self.slip == "centred":
            x = x - x.mean(0, keepdim=True)
        return x.softmax(0 if self.slip == "softmax" else 1)


class GraphNetwork(Network):
    def forward(self, x, adjacency):
        return (adjacency @ self.dense(x)).relu() - x.mean(0)


class Detector(Network):
    def forward(self, features):
        scores = self.dense(features)[:, 0].sigmoid()
        kept = (scores > 0.3).nonzero()
        if self.slip == "count":
            return scores[kept[:, 0]].topk(3)[0]
        return features[kept[:, 0]], scores[kept[:, 0]]


class Suppression(torch.autograd.Function):
    @staticmethod
    def forward(_, boxes, scores):
        return torch.zeros(2, 3, dtype=torch.int64)

    @staticmethod
    def symbolic(graph, boxes, scores):
        most = graph.op("Constant", value_t=torch.tensor([5]))
        return graph.op("NonMaxSuppression", boxes, scores, most)


class Nms(Network):
    def forward(self, features):
        x = self.dense(features).sigmoid()
        return Suppression.apply(x[..., :4], x[..., 4:].transpose(1, 2))


class Encoder(Network):
    """Bidirectional, with absolute positions, and with outputs at the padded ones."""

    def forward(self, input_ids, attention_mask):
        x = self.words(input_ids) + self.places(torch.arange(input_ids.shape[1]))
        hidden = None if self.slip == "unmasked" else attention_mask[:, None, None] == 0
        x, weights = self.attention(x, x, hidden)[0], attention_mask[..., None].to(x.dtype)
        return x, x.mean(1) if self.slip == "pooling" else (x * weights).sum(1) / weights.sum(1)


class CrossAttention(Network):
    def forward(self, x, memory, memory_mask):
        return self.attention(x, memory, memory_mask[:, None, None] == 0)[0]


class Decoder(Network):
    def forward(self, input_ids, attention_mask, past_key, past_value):
        before, new = past_key.shape[2], input_ids.shape[1]
        rows, columns = torch.arange(before, before + new), torch.arange(before + new)
        counted = (attention_mask.cumsum(1) - 1).clamp(min=0)[:, before:]
        places = {"offset": rows - before, "absolute": rows}.get(self.slip, counted)
        x = self.words(input_ids) + self.places(places)
        hidden = attention_mask[:, None, None] == 0
        if self.slip != "acausal":
            hidden = hidden | (columns[None] > rows[:, None])
        low = -torch.inf if self.slip == "infinite" else -1e4
        return self.attention(x, x, hidden, (past_key, past_value), low)


class SlidingWindow(Network):
    def forward(self, input_ids, past_key, past_value):
        x, before, new = self.words(input_ids), past_key.shape[2], input_ids.shape[1]
        age = torch.arange(before, before + new)[:, None] - torch.arange(before + new)[None]
        x, keys, values = self.attention(x, x, (age < 0) | (age > 3), (past_key, past_value))
        return x, keys[:, :, -3:], values[:, :, -3:]


class Streaming(Network):
    def __init__(self, slip=None):
        super().__init__(slip)
        self.gru = nn.GRU(WIDTH, 4, batch_first=True)

    def forward(self, chunk, state):
        return self.gru(chunk, torch.zeros(1, 2, 4) if self.slip == "state" else state)


class Vision(Network):
    def __init__(self, slip=None):
        super().__init__(slip)
        self.conv, self.batch_norm = nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4)
        self.norms = nn.Sequential(nn.InstanceNorm2d(4, affine=True), nn.GroupNorm(2, 4))

    def forward(self, image):
        self.batch_norm.train(self.slip == "statistics")
        x = self.norms(self.batch_norm(self.conv(image)).relu()).amax((2, 3))
        return x.view(2, -1) if self.slip == "view" else x


class Vocoder(Network):
    def __init__(self, slip=None):
        super().__init__(slip)
        self.up = nn.ConvTranspose1d(WIDTH, 1, 4, 2)

    def forward(self, mel):
        wave = self.up(mel)
        return (wave + 0.1 * torch.randn_like(wave)).tanh()
