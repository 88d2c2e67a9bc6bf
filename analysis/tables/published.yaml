# Accuracy in percent from Lu et al. 2022, "Fantastically Ordered Prompts and Where to Find Them":
# the mean of the top 4 orderings over 5 seeds. A list covers `tasks`; one number is for sst2.
tasks: [sst2, sst5, dbpedia, mr, cr, mpqa, subj, trec, agnews, rte, cb]
setups:
  GPT-2 0.1B:
    all: [58.9, 29.0, 44.9, 58.6, 58.4, 68.9, 52.1, 49.2, 50.8, 49.7, 50.1]
    local_entropy: [65.2, 34.4, 53.3, 66.0, 65.0, 72.5, 52.9, 48.0, 61.0, 53.0, 49.9]
    global_entropy: [63.8, 35.8, 56.1, 66.4, 64.8, 73.5, 53.0, 46.1, 62.1, 53.0, 50.3]
    split_training_set: 62.8
    oracle: [73.5, 38.2, 60.5, 74.3, 70.8, 81.3, 55.2, 58.1, 70.3, 56.8, 52.1]
  Full training set:
    fine_tuning: [95.0, 58.7, 99.3, 90.8, 89.4, 87.8, 97.0, 97.4, 94.7, 80.9, 90.5]
  GPT-2 0.1B, template 2: {all: 57.5, local_entropy: 60.7, global_entropy: 59.0}
  GPT-2 0.1B, template 3: {all: 58.1, local_entropy: 65.4, global_entropy: 64.3}
  GPT-2 0.1B, template 4: {all: 56.6, local_entropy: 61.0, global_entropy: 63.5}
  GPT-2 0.3B: {all: 61.0, local_entropy: 75.3, global_entropy: 78.7, split_training_set: 64.2}
  GPT-2 0.8B: {all: 74.5, local_entropy: 81.1, global_entropy: 84.8, split_training_set: 75.1}
  GPT-2 1.5B: {all: 66.8, local_entropy: 76.7, global_entropy: 81.8, split_training_set: 71.4}
