"""Reads the learner's code and explains errors in its terms. `card.card_for` is the way in."""
