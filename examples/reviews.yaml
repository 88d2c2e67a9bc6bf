# Restaurant reviews, written and labelled by a language model for this example.
name: reviews
model: openai-community/gpt2
encoder: sentence-transformers/all-MiniLM-L6-v2
examples: reviews.csv
unlabelled: reviews_backlog.csv
eval: reviews_eval.csv
templates:
  - "Review: {text}\nSentiment: {label}"
baseline: "Is this review positive or negative? {text}\nAnswer: {label}"
orderings: 24
