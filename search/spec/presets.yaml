# The tasks of Lu et al. 2022, with the paper's templates and label words.
# `hub.classes` maps each copy's class names to ours; `paper` adjusts `generation: paper`.
sst2:
  templates: &review ["Review: {text}\nSentiment: {label}"]
  label_words: &polarity [{negative: negative, positive: positive}]
  hub: {dataset: nyu-mll/glue, config: sst2, columns: {text: sentence}}
  test_split: validation
sst5:
  templates: *review
  label_words: [{terrible: terrible, bad: bad, okay: okay, good: good, great: great}]
  hub:
    dataset: SetFit/sst5
    columns: {label: label_text}
    classes:
      {very negative: terrible, negative: bad, neutral: okay, positive: good, very positive: great}
  test_split: test
dbpedia:
  templates: &topic ["input: {text}\ntype: {label}"]
  shots_per_class: 1
  hub:
    dataset: fancyzhx/dbpedia_14
    columns: {text: content}
    classes:
      {Company: company, EducationalInstitution: school, Artist: artist, Athlete: athlete,
       OfficeHolder: politics, MeanOfTransportation: transportation, Building: building,
       NaturalPlace: nature, Village: village, Animal: animal, Plant: plant, Album: album,
       Film: film, WrittenWork: book}
  test_split: test
mr:
  templates: *review
  label_words: *polarity
  hub:
    dataset: cornell-movie-review-data/rotten_tomatoes
    classes: {neg: negative, pos: positive}
  test_split: test
cr:
  templates: *review
  label_words: *polarity
  hub: {dataset: SetFit/CR, columns: {label: label_text}}
  test_split: test
mpqa:
  templates: *review
  label_words: *polarity
  hub: {dataset: jxm/mpqa, columns: {text: sentence}, classes: {"0": negative, "1": positive}}
  test_split: test
subj:
  templates: ["Input: {text}\nType: {label}"]
  label_words: [{objective: objective, subjective: subjective}]
  hub: {dataset: SetFit/subj, columns: {label: label_text}}
  test_split: test
trec:
  templates: ["Question: {text}\nType: {label}"]
  paper: {temperature: 0.5}
  hub:
    dataset: SetFit/TREC-QC
    columns: {label: label_coarse_original}
    classes:
      {ABBR: expression, DESC: description, ENTY: entity, HUM: human, LOC: location, NUM: number}
  test_split: test
agnews:
  templates: *topic
  shots_per_class: 2
  hub:
    dataset: fancyzhx/ag_news
    classes: {World: world, Sports: sports, Business: business, Sci/Tech: technology}
  test_split: test
rte:
  templates: &pair ["premise: {premise}\nhypothesis: {hypothesis}\nprediction: {label}"]
  label_words: [{entailment: "True", not_entailment: "False"}]
  paper: {temperature: 0.2}
  hub: {dataset: nyu-mll/glue, config: rte, columns: {premise: sentence1, hypothesis: sentence2}}
  test_split: validation
cb:
  templates: *pair
  label_words: [{entailment: "true", contradiction: "false", neutral: neither}]
  hub: {dataset: aps/super_glue, config: cb}
  test_split: validation
