"""Run untrusted cells in confined children of a warm parent. docs/sandbox.md says what is promised."""
