"""What the kit knows of other libraries. The grader names none, and takes its defaults from here."""

from collections.abc import Collection, Iterable

# These would do a NumPy exercise's work for it. A course replaces the list with c.Chainrule.forbidden.
TITLES = {
    "scipy": "SciPy",
    "sklearn": "scikit-learn",
    "tensorflow": "TensorFlow",
    "keras": "Keras",
    "torch": "PyTorch",
    "jax": "JAX",
}
ALIASES = {"tf": "tensorflow"}  # as in `from chainrule.quiet import tf`
# Known to import without starting threads or reading the course. c.Chainrule.preload replaces the list.
PRELOAD = ["jaxtyping", "keras", "matplotlib", "nose", "numpy", "pandas", "PIL", "pytest", "scipy"]
PRELOAD += ["seaborn", "sklearn", "sympy", "tensorflow", "tqdm"]
# In the sandbox, each library computes on one thread and keeps quiet.
GRADING_ENVIRONMENT = {
    "TF_NUM_INTRAOP_THREADS": "1",
    "TF_NUM_INTEROP_THREADS": "1",
    "TF_CPP_MIN_LOG_LEVEL": "3",
}
# Answers often import these, so a Gradescope image gets them if the instructor's machine has them.
LIKELY = ["pandas", "scipy", "sklearn"]

# Which of chainrule's dependencies the kit has too. pyproject.toml gives versions and platforms.
NEEDS = ["jaxtyping", "matplotlib", "ml-dtypes", "numpy", "pillow", "pooch", "regex", "safetensors", "tqdm"]
# And its extras: for each module, the distributions that supply it on one machine or another.
EXTRAS = {"keras": {"keras": ["keras"], "tensorflow": ["tensorflow", "tensorflow-cpu"]}}


def title(library: str) -> str:
    return TITLES.get(library, library)


def among(modules: Iterable[str], libraries: Collection[str]) -> set[str]:
    """Which of `libraries` these dotted names bring in, directly or through the kit."""
    parts = [module.split(".") for module in modules]
    named = {ALIASES.get(each[-1], each[-1]) if each[0] == "chainrule" else each[0] for each in parts}
    return named.intersection(libraries)


def extras_for(modules: Collection[str]) -> list[str]:
    return [extra for extra, supplies in EXTRAS.items() if among(modules, supplies)]
