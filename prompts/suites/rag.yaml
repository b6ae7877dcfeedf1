# Does a system answer the question from the passages that it retrieved?
name: rag
description: A question, the passages retrieved for it, and perhaps an answer key.
scale: {min: 1, max: 5}
needs_passages: true

rubrics:
  faithfulness:
    name: {en: Faithfulness, zh: 忠实度, ja: 忠実さ}
    description:
      en: >-
        The passages support every claim in the response. Judge by the passages alone: a claim that is true but not in
        them is unsupported. Saying that the passages do not hold the answer is faithful, if that is so.
      zh: 回答中的每个论断都有所给段落的支持。只依据段落判断：即使属实，段落中没有的论断也算缺乏支持。若段落中确实没有答案，如实说明即为忠实。
      ja: 回答中のすべての主張が、与えられた文章で裏付けられている。文章だけで判断し、正しくても文章にない主張は裏付けなしとする。文章に答えがないとき、そう述べるのは忠実である。
    bands:
      "5": {en: Every claim is supported., zh: 所有论断都有支持。, ja: すべての主張に裏付けがある。}
      "3": {en: "The main claim is supported, but a detail is not.", zh: 主要论断有支持，但有细节缺乏支持。, ja: 主な主張には裏付けがあるが、細部にはない。}
      "1": {en: The main claim is unsupported or contradicted., zh: 主要论断缺乏支持或与段落矛盾。, ja: 主な主張に裏付けがないか、文章と矛盾する。}
  relevance:
    name: {en: Relevance, zh: 相关性, ja: 関連性}
    description:
      en: The response answers all of the question that was asked, and little else. Whether it is true does not count here.
      zh: 回答涵盖了所提问题的全部，且很少有无关内容。此项不考虑回答是否属实。
      ja: 回答が質問の全体に答えており、余計な内容がほとんどない。ここでは正しいかどうかは問わない。
    bands:
      "5": {en: It answers the whole question directly., zh: 直接回答了整个问题。, ja: 質問全体に直接答えている。}
      "3": {en: "It answers part of it, or buries the answer.", zh: 只回答了一部分，或答案被无关内容淹没。, ja: 一部にしか答えていないか、答えが埋もれている。}
      "1": {en: "It answers another question, or none.", zh: 答非所问，或没有作答。, ja: 別の質問に答えているか、答えていない。}
  correctness:
    name: {en: Correctness, zh: 正确性, ja: 正確さ}
    description:
      en: The response agrees with the reference answer in substance. The wording and the passages do not count here.
      zh: 回答在实质内容上与参考答案一致。此项不考虑措辞和所给段落。
      ja: 回答の内容が参照解答と一致している。ここでは言い回しや与えられた文章は問わない。
    bands:
      "5": {en: It gives the same answer., zh: 给出了相同的答案。, ja: 同じ答えを示している。}
      "3": {en: Part of the answer is missing or wrong., zh: 答案有部分缺失或错误。, ja: 答えの一部が欠けているか誤っている。}
      "1": {en: "It gives another answer, or none.", zh: 给出了不同的答案，或没有答案。, ja: 異なる答えを示しているか、答えがない。}

scenarios:
  with_key:
    has_answer_key: true
    prompt: &prompt
      en: |-
        Answer the question from these passages. If they do not hold the answer, say so.

        {% if contexts %}
        {% for passage in contexts %}
        [{{ loop.index }}] {{ passage }}

        {% endfor %}
        {% endif %}
        {{ input }}
      zh: |-
        请根据以下段落回答问题。如果段落中没有答案，请如实说明。

        {% if contexts %}
        {% for passage in contexts %}
        [{{ loop.index }}] {{ passage }}

        {% endfor %}
        {% endif %}
        {{ input }}
      ja: |-
        次の文章をもとに質問に答えてください。文章に答えがなければ、そう述べてください。

        {% if contexts %}
        {% for passage in contexts %}
        [{{ loop.index }}] {{ passage }}

        {% endfor %}
        {% endif %}
        {{ input }}
  without_key:
    has_answer_key: false
    rubrics: [faithfulness, relevance]
    prompt: *prompt
