# A 1.7B teacher corrects learners' sentences, and a 135M student learns from it. It needs no key and no GPU.
suite: gec
models:
  teacher:
    model: local/HuggingFaceTB/SmolLM2-1.7B-Instruct
    params: {temperature: 0, seed: 0, max_tokens: 60}
  judge:
    model: local/HuggingFaceTB/SmolLM2-360M-Instruct
    params: {temperature: 0, seed: 0, max_tokens: 200}
items:
  file: [../gec/sentences.csv, train.csv]
  test: 20
systems: [teacher]
judging:
  judges: [judge]
export:
  formats: [sft]
