"""Say why a result is wrong. `check`, the feedback, Gradescope and the class report all use this.

From the outputs alone, beside the judge: `mistakes` (known ones), `outputs` and `patterns`.
From a closer look at one visible case, beside the student's code: `inspection`. It watches the code
(`steps`, `doubts`, `progress`), reads it (`reading`, `loops`, `unused`), and tries edits on it
(`search`, `candidates`, `edits`, `flow_edits`, `bench`, `telling`).
"""
